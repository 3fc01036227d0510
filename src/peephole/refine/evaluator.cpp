#include "peephole/refine/evaluator.h"

#include <algorithm>

namespace peephole::refine {

std::unique_ptr<Evaluator> make_evaluator(const Log& log, const Config& config) {
  return config.evaluator == Config::Evaluator::kTree ? tree_evaluator(log, config)
                                                      : model_evaluator(log, config);
}

TabularPolicy carried_over(const TabularPolicy& policy, const View& from, const View& to) {
  TabularPolicy result = uniform_policy(to.count, policy.columns());
  for (std::size_t state = from.of_state.size(); state-- > 0;) {
    if (from.of_state[state] >= policy.rows()) continue;
    std::ranges::copy(policy[from.of_state[state]], result[to.of_state[state]].begin());
  }
  if (!to.labels.empty()) std::ranges::copy(result[to.divided], result[to.count - 1].begin());
  return result;
}

}  // namespace peephole::refine
