#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"
#include "peephole/core/space.h"
#include "peephole/policy/network_config.h"
#include "peephole/policy/normalizer.h"

namespace peephole {

/// What a network reads, for one or more steps of a batch of sequences. Rows are ordered by step,
/// then by sequence.
struct Inputs {
  Matrix<const float> observations;
  /// 1 where the observation is the first of an episode.
  std::span<const std::uint8_t> starts;
  /// As the task got and gave them. Read only if the network remembers them, and not at a start.
  Matrix<const float> previous_actions;
  std::span<const float> previous_rewards;
};

/// Turns observations into features: one-hot for discrete values, standardised for real ones, and
/// binary ones as they are. It has no weights.
class Encoder {
 public:
  Encoder(Spaces spaces, const NetworkConfig& config);

  [[nodiscard]] std::size_t width() const { return width_; }
  void encode(const Normalizer& normalizer, Matrix<const float> observations,
              Matrix<float> features) const;
  /// The features that come from these observation values. Throws for one that does not exist.
  [[nodiscard]] std::vector<std::size_t> features_of(std::span<const std::size_t> values) const;

  /// The previous action and reward, where remembered. Both are blank at an episode's start.
  [[nodiscard]] std::size_t feedback_width() const { return action_width_ + (reward_ ? 1 : 0); }
  void encode_feedback(const Inputs& inputs, Matrix<float> features) const;

 private:
  Spaces spaces_;
  bool normalize_;
  bool reward_;
  std::size_t action_width_;
  std::size_t width_ = 0;
};

}  // namespace peephole
