#pragma once

#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// The previous observation, action and reward, and the last two as a pair.
[[nodiscard]] std::vector<Variable> previous_step(const Decisions& log, const Options& options);

/// The last value before this step, in its episode, that differed from the column's commonest one,
/// and how many steps ago that was.
[[nodiscard]] std::vector<Variable> last_unusual(const Decisions& log, const Variable& column);

}  // namespace peephole::audit
