#include "peephole/study/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "peephole/core/error.h"
#include "peephole/core/random.h"
#include "peephole/ppo/evaluation.h"
#include "peephole/ppo/moments.h"

namespace peephole::study {
namespace {

constexpr std::size_t kResamples = 4000;

double mean_of(std::span<const double> values) {
  if (values.empty()) fail("there are no results to average");
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double resampled_mean(std::span<const double> values, Random& random) {
  double sum = 0;
  for (std::size_t draw = 0; draw < values.size(); ++draw)
    sum += values[random.below(values.size())];
  return sum / static_cast<double>(values.size());
}

template <typename Draw>
Estimate expanded(double mean, std::size_t runs, const Draw& draw) {
  if (runs < 2) return {mean, {std::nan(""), std::nan("")}};
  Random random;
  std::vector<double> draws(kResamples);
  std::ranges::generate(draws, [&] { return draw(random); });
  std::ranges::sort(draws);
  const auto count = static_cast<double>(runs);
  const double z = student_quantile(count - 1, 0.975) * std::sqrt(count / (count - 1));
  const auto tail = static_cast<std::size_t>(std::erfc(z / std::numbers::sqrt2) / 2 * kResamples);
  return {mean, {draws[tail], draws[kResamples - 1 - tail]}};
}

double value_at(const Curve& curve, double x) {
  const auto after =
      static_cast<std::size_t>(std::ranges::upper_bound(curve.x, x) - curve.x.begin());
  if (after == curve.x.size()) return curve.y.back();
  if (after == 0) return curve.y.front();
  const double share = (x - curve.x[after - 1]) / (curve.x[after] - curve.x[after - 1]);
  return std::lerp(curve.y[after - 1], curve.y[after], share);
}

}  // namespace

Estimate bootstrap_mean(std::span<const double> values) {
  return expanded(mean_of(values), values.size(),
                  [&](Random& random) { return resampled_mean(values, random); });
}

Estimate bootstrap_difference(std::span<const double> first, std::span<const double> second) {
  return expanded(mean_of(first) - mean_of(second), std::min(first.size(), second.size()),
                  [&](Random& random) {
                    const double drawn = resampled_mean(first, random);
                    return drawn - resampled_mean(second, random);
                  });
}

bool clearly_above(std::span<const double> first, std::span<const double> second,
                   std::size_t kinds) {
  // Two runs that end alike say too little of how much runs vary.
  if (std::min(first.size(), second.size()) < 3 || kinds < 2) return false;
  double variance = 0;
  double spread = 0;
  for (const std::span<const double> values : {first, second}) {
    Moments moments;
    for (const double value : values) moments.add(value);
    const double own = moments.variance() / moments.count();
    variance += own;
    spread += own * own / (moments.count() - 1);
  }
  const double lead = mean_of(first) - mean_of(second);
  if (spread == 0) return lead > 0;
  const double alpha = 0.05 / static_cast<double>(kinds * (kinds - 1));
  return lead > student_quantile(variance * variance / spread, 1 - alpha) * std::sqrt(variance);
}

Band band_of(std::span<const Curve> curves, std::size_t points) {
  double first = 0;
  double last = 0;
  for (const Curve& curve : curves) {
    if (curve.x.empty() || curve.x.size() != curve.y.size()) return {};
    first = std::max(first, curve.x.front());
    last = std::max(last, curve.x.back());
  }
  Band band;
  std::vector<double> values(curves.size());
  for (std::size_t point = 0; point < points; ++point) {
    const double x = std::lerp(
        first, last,
        static_cast<double>(point) / static_cast<double>(std::max<std::size_t>(points - 1, 1)));
    std::ranges::transform(curves, values.begin(),
                           [&](const Curve& curve) { return value_at(curve, x); });
    const Estimate estimate = bootstrap_mean(values);
    band.x.push_back(x);
    band.mean.push_back(estimate.mean);
    band.low.push_back(estimate.interval[0]);
    band.high.push_back(estimate.interval[1]);
  }
  return band;
}

double late_mean(const Curve& curve) {
  if (curve.x.empty()) return -std::numeric_limits<double>::infinity();
  const auto early = std::ranges::upper_bound(curve.x, curve.x.back() / 2) - curve.x.begin();
  return mean_of(std::span(curve.y).subspan(static_cast<std::size_t>(early)));
}

}  // namespace peephole::study
