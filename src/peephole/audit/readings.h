#pragma once

#include <functional>
#include <string>
#include <vector>

#include "peephole/audit/result.h"

namespace peephole::audit {

/// Without propensities, a column that goes with the action must be adjusted for if it came before
/// the decision, and must not if it came after. The log cannot say which.
///
/// `result` took all `suspects` to come before, and `audit_after` audits with some taken to come
/// after. A finding is checked with all but its own columns so taken, and the lack of one if there
/// is a single suspect. Gives both readings if they disagree, and otherwise none.
[[nodiscard]] std::vector<Reading> conflicting_readings(
    const Result& result, std::vector<std::string> suspects,
    const std::function<Result(const std::vector<std::string>&)>& audit_after);

}  // namespace peephole::audit
