#pragma once

#include <string>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// Weights from how often each action was taken: for each observation, level of `variable` and
/// level of `guide` (a column that the logger seems to have used, or null), in stretches of time as
/// short as the counts allow. Nothing here mends a logger that used what was not logged.
[[nodiscard]] std::vector<float> estimated_weights(const Decisions& log, const Variable& variable,
                                                   const Variable* guide);

/// An upper bound on the p-value of "the given propensities hold at each level of `variable`".
[[nodiscard]] double agreement_with_propensities(const Decisions& log, const Variable& variable);
/// The same of "they hold over the whole log".
[[nodiscard]] double agreement_with_propensities(const Decisions& log);

/// The logarithm of the p-value of "given the observation, the action does not depend on
/// `variable`".
[[nodiscard]] double log_independence_of_action(const Decisions& log, const Variable& variable);

}  // namespace peephole::audit
