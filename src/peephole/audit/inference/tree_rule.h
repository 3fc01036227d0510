#pragma once

#include <array>

#include "peephole/audit/inference/tree_search.h"
#include "peephole/audit/options.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// The `rule` and `rules` of a tree whose leaves hold these shares of the decisions. A name that
/// was never seen goes with the commonest. So does a missing value, if the log has none.
[[nodiscard]] Recommendation described(const Tree& tree, const std::array<double, 4>& shares,
                                       const Decisions& log, const Options& options);

}  // namespace peephole::audit
