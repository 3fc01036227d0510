#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// A mouse that sees only its walls must go up one corridor and down another that looks the same.
[[nodiscard]] Task cheese_maze_task();

}  // namespace peephole
