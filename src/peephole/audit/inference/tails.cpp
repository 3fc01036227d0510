#include "peephole/audit/inference/tails.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>
#include <vector>

namespace peephole::audit {
namespace {

/// Boost would otherwise work in long doubles, several times more slowly.
using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
using Student = boost::math::students_t_distribution<double, InDoubles>;

constexpr double kMinP = 1e-300;

}  // namespace

double student_tail(double t, double freedom) {
  return boost::math::cdf(boost::math::complement(Student(freedom), std::clamp(t, -1e6, 1e6)));
}

double student_quantile(double tail, double freedom) {
  return boost::math::quantile(boost::math::complement(Student(freedom), tail));
}

double combined(std::span<const double> p_values) {
  double squares = 0;
  for (const double p : p_values) {
    if (p < 0.5)
      squares += 2 * std::pow(boost::math::erfc_inv(2 * std::max(p, kMinP), InDoubles()), 2);
  }
  if (squares == 0) return 1;
  const auto count = static_cast<double>(p_values.size());
  double log_weight = -count * std::numbers::ln2;
  double tail = 0;
  for (std::size_t positive = 1; positive <= p_values.size(); ++positive) {
    const auto k = static_cast<double>(positive);
    log_weight += std::log((count - k + 1) / k);
    tail += std::exp(log_weight) * boost::math::gamma_q(k / 2, squares / 2, InDoubles());
  }
  return std::max(tail, kMinP);
}

double discovery_threshold(std::span<const double> p_values, double level) {
  std::vector<double> sorted(p_values.begin(), p_values.end());
  std::ranges::sort(sorted);
  for (std::size_t rank = sorted.size(); rank > 0; --rank) {
    if (sorted[rank - 1] * static_cast<double>(sorted.size()) <= level * static_cast<double>(rank))
      return sorted[rank - 1];
  }
  return -1;
}

}  // namespace peephole::audit
