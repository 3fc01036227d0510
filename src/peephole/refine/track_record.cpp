#include "peephole/refine/track_record.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace peephole::refine {

bool TrackRecord::Best::matched_by(std::span<const double> returns, double allowance) const {
  const auto count = static_cast<double>(returns.size());
  const double error = std::sqrt(variance * ((1 / count) + (1 / episodes)));
  const double rounding = 1e-9 * std::abs(mean);
  return std::reduce(returns.begin(), returns.end()) / count >=
         mean - allowance - (2 * error) - rounding;
}

void TrackRecord::add(const TabularPolicy& policy, double earned) {
  constexpr std::size_t kLatest = 40;
  entries_.push_back({policy, earned});
  if (entries_.size() > kLatest) entries_.pop_front();
}

TrackRecord::Best TrackRecord::best() const {
  const auto size = static_cast<double>(entries_.size());
  double overall = 0;
  for (const Entry& entry : entries_) overall += entry.earned / size;
  Best best;
  double best_merit = -std::numeric_limits<double>::infinity();
  double within = 0;
  double total = 0;
  double policies = 0;
  for (const Entry& entry : entries_) {
    double count = 0;
    double sum = 0;
    for (const Entry& other : entries_) {
      if (!std::ranges::equal(entry.policy.values(), other.policy.values())) continue;
      ++count;
      sum += other.earned;
    }
    within += std::pow(entry.earned - (sum / count), 2);
    total += std::pow(entry.earned - overall, 2);
    policies += 1 / count;
    // One imagined episode of the usual kind, so that a single lucky one counts for less.
    if (const double merit = (sum + overall) / (count + 1); merit >= best_merit) {
      best_merit = merit;
      best = {entry.policy, sum / count, count};
    }
  }
  best.variance = size - policies > 0.5 ? within / (size - policies) : total / size;
  return best;
}

}  // namespace peephole::refine
