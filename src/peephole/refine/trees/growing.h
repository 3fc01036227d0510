#pragma once

#include "peephole/refine/refine.h"

namespace peephole::refine::trees {

/// `refine.search=trees`: finds a tree of rules, asks the designer about its splits, and measures
/// it. `teacher` may be null.
[[nodiscard]] Result grow(const Task& task, const Settings& settings, const Teacher* teacher,
                          const Designer& designer, const Observer& observer);

}  // namespace peephole::refine::trees
