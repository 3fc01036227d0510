#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "peephole/core/settings.h"
#include "peephole/env/env.h"

namespace peephole {

/// `task.distractors`, which every task without images takes.
[[nodiscard]] Setting distractors_setting();

/// Appends `count` real values that have nothing to do with the task, as one more part of the
/// observation. Three kinds take turns: slow (AR(1), with an autocorrelation of 0.95 and a variance
/// of 1), white (variance 1), and look-alikes of a cue (-1 or +1 at an episode's first step, then
/// 0). All are drawn anew for each episode, from a stream of their own.
///
/// A Dict gains the key "distractors", and a Tuple one more position. Any other space becomes a
/// Dict of "x" and "distractors".
[[nodiscard]] std::unique_ptr<Env> distracted(std::unique_ptr<Env> env, std::size_t count);

/// "slow_0", "white_1", "lookalike_2", "slow_3", ...
[[nodiscard]] std::string distractor_name(std::size_t index);

}  // namespace peephole
