#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// A robot collects items from the border of a grid. An item vanishes after 8 steps and its age is
/// hidden, so only memory tells which ones are still worth the walk.
[[nodiscard]] Task warehouse_task();

}  // namespace peephole
