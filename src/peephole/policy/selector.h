#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "peephole/nn/linear.h"
#include "peephole/policy/encoder.h"

namespace peephole {

/// Chooses what the recurrent cell reads: all the features, the listed ones, or a learned linear
/// map of them.
class Selector {
 public:
  Selector(nn::Layout& layout, const Encoder& encoder, const NetworkConfig& config);

  [[nodiscard]] std::size_t outputs() const { return outputs_; }
  [[nodiscard]] bool learns() const { return map_.has_value(); }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features);
  /// Does nothing unless it learns.
  void backward(Matrix<const float> output_gradient, std::span<float> gradients);

 private:
  std::optional<std::vector<std::size_t>> listed_;
  std::optional<nn::Linear> map_;
  std::size_t outputs_;
  Matrix<const float> features_;
  Table<float> selected_, gradient_;
};

}  // namespace peephole
