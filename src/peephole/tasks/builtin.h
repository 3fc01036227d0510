#pragma once

#include <vector>

#include "peephole/env/task.h"

namespace peephole {

/// Every task that needs no simulator. `traffic` is in tasks/sumo/traffic.h.
[[nodiscard]] std::vector<Task> builtin_tasks();

}  // namespace peephole
