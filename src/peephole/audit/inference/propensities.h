#pragma once

#include <string>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// Weights from how often each action was taken: for each observation, level of `variable` and
/// level of `guide` (what the logger seems to have used, or null), in stretches of time as
/// short as the counts allow. Nothing here mends a logger that used what was not logged.
[[nodiscard]] std::vector<float> estimated_weights(const Decisions& log, const Variable& variable,
                                                   const Variable* guide);

/// An upper bound on the p-value of "the given propensities hold at each level of `variable`".
[[nodiscard]] double agreement_with_propensities(const Decisions& log, const Variable& variable);
/// The same of "they hold over the whole log".
[[nodiscard]] double agreement_with_propensities(const Decisions& log);

/// The names of those of `columns` that the action clearly depends on, given the observation.
[[nodiscard]] std::vector<std::string> going_with_action(const Decisions& log,
                                                         std::span<const Variable* const> columns);

/// Those of `suspects` that the action depends on, as one variable: the strongest first, for as
/// long as the counts allow. Its `sources` are their names, and the rest go to `left_out`.
[[nodiscard]] Variable logger_guide(const Decisions& log, std::span<const Variable* const> suspects,
                                    std::size_t threads, std::vector<std::string>& left_out);

}  // namespace peephole::audit
