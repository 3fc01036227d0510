#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// A cue at the start of a corridor says which way to turn at its end. Inputs that are pure noise
/// widen the observation without adding anything worth remembering. With `task.xor` the turn
/// also depends on a probe at the junction, so that the cue alone says nothing of it.
[[nodiscard]] Task tmaze_task();

}  // namespace peephole
