#pragma once

#include "peephole/policy/policy.h"
#include "peephole/ppo/notices.h"
#include "peephole/ppo/rollout.h"

namespace peephole {

/// Tells where a Box action has no bounds to give its units, and that seems to matter.
void check_action_units(const Policy& policy, const Rollout& rollout, Notices& notices);

}  // namespace peephole
