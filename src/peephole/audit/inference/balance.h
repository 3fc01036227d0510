#pragma once

#include <span>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// Whether a unit tends to keep one action, as in a trial that is randomised by school.
[[nodiscard]] bool assigned_by_unit(const Decisions& log);

/// An upper bound on the p-value of "at each level of `variable`, `values` have one weighted mean
/// under all actions", which holds for anything known before the decision. With `by_unit`, errors
/// are clustered. It reads only the start of a long log.
[[nodiscard]] double balance(const Decisions& log, const Variable& variable,
                             std::span<const double> values, bool by_unit);

/// The same of the shares of the variable's own levels, with errors clustered by unit.
[[nodiscard]] double balance_by_unit(const Decisions& log, const Variable& variable);

}  // namespace peephole::audit
