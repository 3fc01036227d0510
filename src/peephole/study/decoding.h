#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "peephole/env/picture.h"
#include "peephole/study/subject.h"

namespace peephole::study {

/// How well the hidden part of a task's picture can be read from a policy's memory.
struct Decoding {
  struct Sample {
    Picture truth, with_memory, without_memory;
  };

  std::size_t training_steps = 0;
  std::size_t held_out_episodes = 0;
  /// The excess cross-entropy of the hidden region, in nats a picture, on the held-out episodes.
  double with_memory = 0;
  double without_memory = 0;
  /// 95%, for the second less the first.
  std::array<double, 2> interval{};
  std::vector<Sample> samples;

  /// Whether memory removes at least a tenth of the error, at the low end of the interval.
  [[nodiscard]] bool memory_wins() const {
    return interval[0] > std::max(0.1 * without_memory, 1e-3);
  }
};

/// Trains a Decoder on about `steps` steps of what the cell and the branch put out, and another on
/// what they put out when the memory is blanked before every step. Actions are drawn, so that the
/// held-out episodes are not those of training again. Nothing if the task has no picture.
[[nodiscard]] std::optional<Decoding> decode(const Subject& subject, std::size_t steps);

}  // namespace peephole::study
