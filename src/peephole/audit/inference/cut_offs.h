#pragma once

#include <span>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// An episode that is cut off hides what its last actions do to later rewards, so an action with a
/// slow cost looks better there. For each step, this is the discounted part that is hidden, going
/// by the steps with the same observation and action whose sequel is known. It is 0 where the
/// action has no clear effect on `rewards`, which are less their mean. The log needs weights.
[[nodiscard]] std::vector<double> hidden_by_cut_offs(const Decisions& log,
                                                     std::span<const double> rewards,
                                                     double after_the_end, double gamma);

}  // namespace peephole::audit
