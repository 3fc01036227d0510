#include "peephole/ppo/action_notices.h"

#include <cmath>

#include "peephole/core/error.h"
#include "peephole/policy/action_scale.h"

namespace peephole {

void check_action_units(const Policy& policy, const Rollout& rollout, Notices& notices) {
  // A mean that has gone this many units is on a long walk.
  constexpr double kFar = 10;
  // Below the largest float, a huge bound might be meant.
  constexpr float kSurelyNone = 1e38F;
  const Part& action = policy.spaces().action;
  if (action.kind != Part::Kind::kBox || !policy.spec().open_bounds) return;
  const std::vector<ActionScale> scales = action_scales(action, /*open_bounds=*/true);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (scales[i].bounded) continue;
    if (std::max(-action.low[i], action.high[i]) < kSurelyNone) {
      notices.add(
          Notices::Topic::kHugeBound,
          fmt::format("Action element {} lies between {:g} and {:g}, which is taken to mean "
                      "no bound, so it starts near {:g}. If such sizes are meant, set "
                      "net.open_bounds=false.",
                      i, action.low[i], action.high[i], scales[i].centre));
    }
    double sum = 0;
    for (std::size_t row = 0; row < rollout.choices.rows(); ++row) {
      const double chosen = scales[i].centre + (double{scales[i].unit} * rollout.choices[row][i]);
      if (chosen >= action.low[i] && chosen <= action.high[i]) sum += rollout.choices[row][i];
    }
    if (std::abs(sum) <= kFar * static_cast<double>(rollout.choices.rows())) continue;
    notices.add(Notices::Topic::kMissingBound,
                fmt::format("Action element {} lacks a bound, so it is explored in steps of about "
                            "{:g}, and it has moved over {} of them. If its best values are much "
                            "larger, give it two bounds, which set its units.",
                            i, scales[i].unit, kFar));
  }
}

}  // namespace peephole
