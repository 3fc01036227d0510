#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// A cue at the start of a corridor says which way to turn at its end. Inputs that are pure noise
/// widen the observation without adding anything worth remembering.
[[nodiscard]] Task tmaze_task();

}  // namespace peephole
