#include "peephole/audit/inference/effects.h"

#include "peephole/audit/inference/means.h"

namespace peephole::audit {

std::vector<Effect> effects_of(const Scores& scores) {
  const Decisions& log = scores.log();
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
    effects.push_back({log.action_names[action], taken, reward.value(), reward.interval(),
                       log.costs[action], lead.value(), lead.interval()});
  }
  return effects;
}

}  // namespace peephole::audit
