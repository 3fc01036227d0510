#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

constexpr std::string_view kGivesActionAway = "it gives the action away";

/// For each column, why it seems to be known only after the decision, or "". These are hints: a
/// true feature with a reward free of noise is flagged too. `clustered` is for actions that were
/// assigned to whole units.
[[nodiscard]] std::vector<std::string> find_leaks(const Decisions& log,
                                                  std::span<const Variable> columns, bool clustered,
                                                  std::size_t threads);

}  // namespace peephole::audit
