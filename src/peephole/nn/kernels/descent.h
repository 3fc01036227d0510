#pragma once

#include <span>

namespace peephole::nn {

[[nodiscard]] double sum_of_squares(std::span<const float> values);

struct AdamStep {
  /// Multiplies the gradient first, to clip it.
  float gradient_scale;
  float beta1;
  float beta2;
  /// The learning rate over (1 - beta1^t).
  float rate;
  /// 1 / (1 - beta2^t)
  float square_correction;
  float epsilon;
};

/// Updates both moving averages and the weights.
void adam_update(const AdamStep& step, std::span<const float> gradient, std::span<float> means,
                 std::span<float> squares, std::span<float> weights);

}  // namespace peephole::nn
