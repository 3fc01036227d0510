#pragma once

#include <algorithm>

#include "peephole/env/task.h"
#include "peephole/env/vector_env.h"

namespace peephole {

/// A dot or a block starts in a random column of an image, and is gone after the first step. The
/// last action, three to five steps on, must say which it was.
class FleetingDot {
 public:
  static Spaces spaces() {
    return {{Part::image({8, 8}), Part::multi_binary(1)}, Part::discrete(2)};
  }
  void reset(Random& random) {
    column_ = random.below(7);
    block_ = random.chance(0.5);
    length_ = 3 + random.below(3);
    step_ = 0;
  }
  Outcome step(std::span<const float> action, Random& /*random*/) {
    if (step_++ < length_) return {};
    return {(action[0] == 1) == block_ ? 1.0F : -1.0F, true};
  }
  void observe(std::span<float> observation) const {
    std::ranges::fill(observation, 0.0F);
    observation[step_ == 0 ? 24 + column_ : 56 + step_] = 255;
    if (step_ == 0 && block_) {
      for (const std::size_t corner : {25, 32, 33}) observation[corner + column_] = 255;
    }
    observation.back() = step_ == length_ ? 1 : 0;
  }

 private:
  std::size_t column_ = 0, length_ = 0, step_ = 0;
  bool block_ = false;
};

inline Task fleeting_dot() {
  return {.threaded = true, .make = [](const Settings&, std::size_t num_envs) {
            return make_vector_env(FleetingDot(), num_envs);
          }};
}

inline Overrides on_images(const char* kind) {
  return {{"memory", kind},       {"net.filters", "16,16"},   {"net.kernels", "2,2"},
          {"net.strides", "2,1"}, {"net.attention_units", 8}, {"net.stack", 6},
          {"remember", "3-5"},    {"ppo.learning_rate", 5e-3}};
}

}  // namespace peephole
