#pragma once

#include <span>
#include <string>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// For each column, why it seems to be known only after the decision, or "". These are hints: a
/// true feature with a reward free of noise is flagged too.
[[nodiscard]] std::vector<std::string> find_leaks(const Decisions& log,
                                                  std::span<const Variable> columns,
                                                  std::size_t threads);

}  // namespace peephole::audit
