#pragma once

#include "peephole/refine/refine.h"

namespace peephole::refine {

/// `refine.search=levels`, which is Value Driven Representation: learns on coarse observations, and
/// every few episodes proposes the split of one of them that would allow the best policy.
[[nodiscard]] Result split_levels(const Task& task, const Settings& settings,
                                  const Designer& designer, const Observer& observer);

}  // namespace peephole::refine
