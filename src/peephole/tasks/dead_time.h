#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// A first-order process with a dead time and a load disturbance, to be held at a setpoint. What
/// the valve did during the dead time is not shown. Its baseline is a Smith predictor.
[[nodiscard]] Task dead_time_task();

}  // namespace peephole
