#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// One signal on a figure-of-eight road in SUMO. Cars leave the view and come back later, and a
/// change of signal takes 6 steps, so only memory can switch in time for them.
[[nodiscard]] Task traffic_task();

}  // namespace peephole
