#pragma once

#include "peephole/audit/inference/scores.h"
#include "peephole/audit/inference/trial.h"

namespace peephole::audit {

/// `variable`, which bins `column`, with each edge that the trial cuts at moved to where the
/// trial's rules earn most. An edge stays between its neighbours, so the cut keeps its bits.
[[nodiscard]] Variable with_cut_moved(const Variable& variable, const Series& column,
                                      const Trial& trial, const Scores& scores);

}  // namespace peephole::audit
