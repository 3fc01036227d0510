#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "peephole/core/matrix.h"
#include "peephole/core/space.h"
#include "peephole/policy/encoder.h"
#include "peephole/ppo/ppo_config.h"

namespace peephole {

/// What the loss needs of each step.
struct Transitions {
  Transitions(const Spaces& spaces, std::size_t rows);
  [[nodiscard]] static double bytes_per_row(const Spaces& spaces);

  [[nodiscard]] Inputs inputs() const {
    return {observations, starts, previous_actions, previous_rewards};
  }

  Table<float> observations, previous_actions, choices;
  Table<std::uint8_t> masks;
  Buffer<std::uint8_t> starts;
  /// 0 at the dummy steps of next-step autoreset, which count for nothing.
  Buffer<std::uint8_t> real;
  Buffer<float> previous_rewards, log_probabilities, advantages, returns;
};

/// The steps between two updates. Step t of environment e is row e * horizon + t, so a sequence
/// is a run of rows, and threads write to separate places.
struct Rollout : Transitions {
  Rollout(const Spaces& spaces, const PpoConfig& config, std::size_t state_width);

  std::size_t horizon;
  std::size_t sequence;
  Buffer<float> rewards, values;
  /// 1 at the last step of an episode.
  Buffer<std::uint8_t> ends;
  /// The value of what follows, where the next row cannot tell: at an end (0 for a terminal
  /// state) and at the horizon.
  Buffer<float> bootstraps;
  /// The network's state at the start of each sequence.
  Table<float> states;
};

/// Some sequences of a rollout, with rows ordered by step and then by sequence.
struct Minibatch : Transitions {
  Minibatch(const Spaces& spaces, const Rollout& rollout, std::size_t sequences);

  void gather(const Rollout& rollout, std::span<const std::size_t> sequences);

  Table<float> states;
};

}  // namespace peephole
