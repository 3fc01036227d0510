#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "peephole/audit/candidates/history.h"

namespace peephole::audit {

/// The few of the columns' further pieces with which the actions' leads in `outcome` vary most, if
/// they clearly vary. It reads only the first episodes of a long log. `weights` is as in Decisions.
[[nodiscard]] std::vector<Variable> screen_pieces(const Decisions& log,
                                                  std::span<const Remembered> columns,
                                                  std::size_t lags, std::span<const double> outcome,
                                                  std::span<const float> weights,
                                                  std::size_t threads);

}  // namespace peephole::audit
