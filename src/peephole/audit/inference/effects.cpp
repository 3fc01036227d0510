#include "peephole/audit/inference/effects.h"

#include <algorithm>
#include <cmath>

#include "peephole/audit/inference/means.h"

namespace peephole::audit {
namespace {

/// For each action, what two more large rewards would add to the variance of its mean. Without it,
/// an action that has had no click yet would seem sure to get none. With a reward of 0 or 1, its
/// upper limit is then about 3 over the times it was taken.
std::vector<double> variance_of_the_unseen(const Decisions& log) {
  const auto gross = [&](std::size_t step) {
    return log.rewards[step] + log.costs[log.actions[step]];
  };
  std::vector<double> taken(log.action_count());
  double mean = 0;
  log.each([&](std::size_t step) {
    ++taken[log.actions[step]];
    mean += gross(step) / static_cast<double>(log.count);
  });
  double squares = 0;
  double fourths = 0;
  log.each([&](std::size_t step) {
    const double square = std::pow((gross(step) - mean) / log.reward_deviation, 2);
    squares += square;
    fourths += square * square;
  });
  const double large = squares > 0 ? log.reward_deviation * std::sqrt(fourths / squares) : 0;
  for (double& times : taken) times = 2 * std::pow(large / std::max(times, 1.0), 2);
  return taken;
}

}  // namespace

std::vector<Effect> effects_of(const Scores& scores) {
  const Decisions& log = scores.log();
  const std::vector<double> unseen = variance_of_the_unseen(log);
  std::vector<Effect> effects;
  for (std::size_t action = 0; action < log.action_count(); ++action) {
    ClusteredMean reward;
    ClusteredMean lead;
    std::size_t taken = 0;
    log.each([&](std::size_t step) {
      const double own = scores(step, action);
      reward.add(log.order.units[step], own + log.costs[action]);
      lead.add(log.order.units[step], own - scores(step, 0));
      taken += log.actions[step] == action ? 1 : 0;
    });
    effects.push_back({log.action_names[action], taken, reward.value(),
                       reward.interval(unseen[action]), log.costs[action], lead.value(),
                       lead.interval(action == 0 ? 0 : unseen[action] + unseen[0])});
  }
  return effects;
}

}  // namespace peephole::audit
