#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// Gymnasium's Pendulum-v1 with the angular velocity hidden.
[[nodiscard]] Task pendulum_task();

}  // namespace peephole
