#pragma once

#include <span>

#include "peephole/audit/inference/cells.h"

namespace peephole::audit {

/// The best policy that sees the cut, less the best stochastic one that does not, in undiscounted
/// return over an episode. Both are found by local search in one tabular model, on `histories` and
/// the side. Unlike a gain, it counts where the better actions lead.
[[nodiscard]] double projected_gain(const Weighted& data, Cut cut,
                                    std::span<const std::uint32_t> histories);

}  // namespace peephole::audit
