#include "peephole/audit/inference/moved_cut.h"

#include "peephole/audit/inference/threshold.h"

namespace peephole::audit {

Variable with_cut_moved(const Variable& variable, const Series& column, const Trial& trial,
                        const Scores& scores) {
  const Decisions& log = scores.log();
  std::vector<const Contrast*> rules(log.observation.count());
  for (const Contrast& rule : trial.rules) rules[rule.observation] = &rule;
  std::vector<std::int64_t> keys = variable.keys;
  for (std::size_t level = 0; level + 1 < keys.size(); ++level) {
    const std::size_t below = trial.cut.side(level);
    if (below == trial.cut.side(level + 1)) continue;
    std::vector<Stake> stakes;
    log.each([&](std::size_t step) {
      const Contrast* rule = rules[log.observation.levels[step]];
      if (rule == nullptr || variable.levels[step] < level || variable.levels[step] > level + 1)
        return;
      const std::uint32_t row = log.order.rows[step];
      if (level > 0 && column.key(row) <= keys[level - 1]) return;
      stakes.push_back({column.key(row), row,
                        log.stabiliser(step) * (scores(step, rule->best[below]) -
                                                scores(step, rule->best[1 - below]))});
    });
    if (const auto best = best_place(std::move(stakes))) keys[level] = best->first.key;
  }
  Variable moved = binned_at(column, log.order.rows, std::move(keys));
  moved.tail_tops = variable.tail_tops;
  return moved;
}

}  // namespace peephole::audit
