#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "peephole/nn/mlp.h"

namespace peephole::study {

/// The memory paper's decoder: two layers from a network's activations to the shade of each pixel,
/// trained with pixel-wise cross-entropy.
class Decoder {
 public:
  /// Trains on a row of each for each step. Shades go from 0 to 1.
  Decoder(Matrix<const float> activations, Matrix<const float> shades, std::uint64_t seed,
          const std::function<void()>& check_interrupt);

  /// The shades, in a view that holds until the next call.
  Matrix<const float> predict(Matrix<const float> activations);

 private:
  static nn::Mlp two_layers(nn::Layout& layout, std::size_t inputs, std::size_t pixels);
  void start_at_the_mean(Matrix<const float> shades);

  nn::Layout layout_;
  nn::Mlp layers_;
  nn::Weights weights_;
  Table<float> predicted_;
};

/// A pixel's cross-entropy in nats, less the least that any prediction could have.
[[nodiscard]] double excess_cross_entropy(double truth, double predicted);

}  // namespace peephole::study
