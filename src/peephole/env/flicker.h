#pragma once

#include <cstddef>
#include <memory>

#include "peephole/core/settings.h"
#include "peephole/env/env.h"

namespace peephole {

/// `task.flicker`, which every task takes.
[[nodiscard]] Setting flicker_setting();

/// Blanks each observation of `env` with this probability. Pixels, real and binary values become 0.
/// A discrete value has no 0 that means nothing, so its space gains one value, the last, for blank.
[[nodiscard]] std::unique_ptr<Env> flickering(std::unique_ptr<Env> env, double probability);

}  // namespace peephole
