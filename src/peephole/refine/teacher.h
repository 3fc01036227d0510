#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "peephole/core/space.h"
#include "peephole/refine/signals.h"

namespace peephole::refine {

/// A trained agent from which rules are learned. `study::teacher_of` makes one of a Policy.
struct Teacher {
  /// A step of an episode that something else may be playing.
  struct Step {
    std::span<const float> observation;
    /// 1 for each legal action. Empty if all are.
    std::span<const std::uint8_t> mask;
    bool start = true;
    /// Of the step before.
    float action = 0;
    float reward = 0;
  };

  Spaces spaces;
  /// The pieces of the past that it keeps. A kCell is an input of its recurrent cell.
  std::vector<Signal> remembers;
  /// Takes each step of an episode in turn, and gives a logit for each action.
  std::function<std::span<const float>(const Step&)> logits;
};

}  // namespace peephole::refine
