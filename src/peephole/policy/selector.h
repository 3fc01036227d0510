#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "peephole/nn/linear.h"
#include "peephole/policy/encoder.h"

namespace peephole {

/// Chooses what the recurrent cell reads: all the features, the listed ones, or a learned linear
/// map of them. Beside attention, the features are those of the values that are not pixels.
class Selector {
 public:
  Selector(nn::Layout& layout, Encoder& encoder, const NetworkConfig& config);

  [[nodiscard]] std::size_t outputs() const { return outputs_; }
  /// Whether a gradient has any weights to reach through it. If not, it needs no backward pass.
  [[nodiscard]] bool learns() const { return learns_; }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features);
  /// Adds to the encoder's gradient.
  void backward(const nn::Weights& weights, Matrix<const float> output_gradient,
                std::span<float> gradients);

 private:
  Encoder* encoder_;
  bool learns_;
  std::optional<std::vector<std::size_t>> listed_;
  std::optional<nn::Linear> map_;
  std::size_t outputs_;
  Matrix<const float> features_;
  Table<float> selected_, gradient_, feature_gradient_;
};

}  // namespace peephole
