#pragma once

#include <string>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// Names the values of the action that look like a slip or a code for a missing value: one that is
/// far rarer than the rest, a word among numbers, a mark among words, or another but for its marks.
/// Each counts as an action, and so changes what a constant propensity means. With `drop_rare`,
/// those too rare to test are to be left out instead, and are flagged in what it returns.
[[nodiscard]] std::vector<bool> stray_actions(const DataFrame& frame, const std::string& column,
                                              const Decisions& log, bool drop_rare,
                                              std::vector<std::string>& warnings);

}  // namespace peephole::audit
