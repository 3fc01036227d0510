#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// Gymnasium's CartPole-v1 with both velocities hidden.
[[nodiscard]] Task cartpole_task();

}  // namespace peephole
