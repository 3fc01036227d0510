#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// A car too weak to drive up a hill must swing, which takes knowing which way it is moving.
[[nodiscard]] Task mountain_car_task();

}  // namespace peephole
