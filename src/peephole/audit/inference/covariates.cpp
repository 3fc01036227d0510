#include "peephole/audit/inference/covariates.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "peephole/core/random.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kFolds = 3;
/// One unit in this many checks the trees that the others grow.
constexpr std::size_t kCheckedEvery = 5;
constexpr std::size_t kPredictedAtOnce = 4096;

/// At most `most`, drawn at random, as even steps could fall in with the length of the episodes.
void thin(std::vector<std::uint32_t>& steps, std::size_t most) {
  Random random;
  std::size_t kept = 0;
  for (std::size_t place = 0; place < steps.size(); ++place) {
    if (random.below(steps.size() - place) < most - kept) steps[kept++] = steps[place];
  }
  steps.resize(kept);
}

}  // namespace

void Covariates::add(const Series& column) {
  const auto value_at = [&column, rows = std::span(log_.order.rows)](std::size_t step) {
    return column.type == Series::Type::kReal ? column.reals[rows[step]]
                                              : column.number(rows[step]);
  };
  if (column.type == Series::Type::kName) return add_codes(value_at, column.labels.size());
  add(value_at);
}

void Covariates::add_codes(std::function<double(std::size_t)> code_at, std::size_t count) {
  // Two codes are in order as they are, and so can serve the line too.
  categorical_.push_back(count > 2);
  fillers_.emplace_back(
      [code_at = std::move(code_at)](std::span<const std::uint32_t> steps, Matrix<float> column) {
        for (std::size_t row = 0; row < steps.size(); ++row)
          column[row][0] = static_cast<float>(code_at(steps[row]));
      });
}

void Covariates::add(std::function<double(std::size_t)> value_at) {
  constexpr std::size_t kSampled = 2003;
  std::vector<double> values;
  for (std::size_t place = 0, count = std::min(kSampled, log_.steps()); place < count; ++place) {
    const double value = value_at(place * log_.steps() / count);
    if (!std::isnan(value)) values.push_back(value);
  }
  std::ranges::sort(values);
  const double centre = values.empty() ? 0 : values[values.size() / 2];
  double spread = 0;
  for (const double value : values)
    spread += std::abs(value - centre) / static_cast<double>(values.size());
  categorical_.push_back(false);
  fillers_.emplace_back(
      [value_at = std::move(value_at), centre, scale = spread > 1e-300 ? 1 / spread : 1](
          std::span<const std::uint32_t> steps, Matrix<float> column) {
        constexpr double kFar = 5;
        for (std::size_t row = 0; row < steps.size(); ++row) {
          // Far values are drawn in, and keep their order.
          double value = std::clamp((value_at(steps[row]) - centre) * scale, -1e300, 1e300);
          if (std::abs(value) > kFar)
            value = std::copysign(kFar + std::log1p(std::abs(value) - kFar), value);
          column[row][0] = static_cast<float>(value);
        }
      });
}

Table<float> Covariates::at(std::span<const std::uint32_t> steps) const {
  Table<float> features(steps.size(), fillers_.size());
  for (std::size_t column = 0; column < fillers_.size() && !steps.empty(); ++column)
    fillers_[column](steps, features.view().slice_columns(column, 1));
  return features;
}

std::vector<Table<float>> cross_fitted(const Covariates& covariates,
                                       std::span<const Target> targets, const CrossFit& how,
                                       const JobRunner& run) {
  const Decisions& log = covariates.log();
  std::vector<Table<float>> all;
  while (all.size() < targets.size())
    all.emplace_back(log.steps(), std::max<std::size_t>(how.variants, 1));
  // With fewer units, stretches of time stand in for them.
  const bool by_unit = log.order.unit_count() >= 2 * kFolds;
  run(kFolds * targets.size(), [&](std::size_t job) {
    const std::size_t fold = job % kFolds;
    Table<float>& predictions = all[job / kFolds];
    std::vector<std::uint32_t> own;
    std::array<std::vector<std::uint32_t>, 2> others;
    log.each([&](std::size_t step) {
      const std::size_t lot = by_unit ? log.lots[step] : step * Decisions::kLots / log.steps();
      (lot % kFolds == fold ? own : others[lot / kFolds % kCheckedEvery == 0 ? 1 : 0])
          .push_back(static_cast<std::uint32_t>(step));
    });
    const auto examples = [&](std::vector<std::uint32_t>& steps, std::size_t most) {
      thin(steps, most);
      Examples made{covariates.at(steps), std::vector<float>(steps.size())};
      std::ranges::transform(steps, made.targets.begin(), targets[job / kFolds]);
      return made;
    };
    const BoostedModel model(examples(others[0], how.sample),
                             examples(others[1], how.sample / (kCheckedEvery - 1)),
                             covariates.categorical(), how.loss);
    for (std::size_t first = 0; first < own.size(); first += kPredictedAtOnce) {
      const auto steps =
          std::span(own).subspan(first, std::min(kPredictedAtOnce, own.size() - first));
      Table<float> features = covariates.at(steps);
      for (std::size_t variant = 0; variant < predictions.columns(); ++variant) {
        for (std::size_t row = 0; row < steps.size() && how.variants > 0; ++row)
          features[row].back() = static_cast<float>(variant);
        const std::vector<float> values = model.predict(features);
        for (std::size_t row = 0; row < steps.size(); ++row)
          predictions[steps[row]][variant] = values[row];
      }
    }
  });
  return all;
}

}  // namespace peephole::audit
