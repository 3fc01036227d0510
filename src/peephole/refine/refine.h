#pragma once

#include <functional>
#include <span>

#include "peephole/env/task.h"
#include "peephole/refine/designer.h"
#include "peephole/refine/result.h"

namespace peephole::refine {

/// Called with the returns so far, after each episode. It may throw Interrupted.
using Observer = std::function<void(std::span<const double> returns)>;

/// Value Driven Representation: learns on coarse observations, and every few episodes proposes to
/// `designer` the split of one of them that would allow the best policy.
[[nodiscard]] Result run(const Task& task, const Overrides& overrides,
                         const Designer& designer = simulated_designer,
                         const Observer& observer = {});

}  // namespace peephole::refine
