#pragma once

#include <vector>

#include "peephole/audit/inference/scores.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// Of each action, from the scores of the immediate reward less the cost.
[[nodiscard]] std::vector<Effect> effects_of(const Scores& scores);

}  // namespace peephole::audit
