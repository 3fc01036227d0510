#pragma once

#include <cstdint>
#include <span>

#include "peephole/core/matrix.h"

namespace peephole::nn {

/// One image as attention sees it. Position i has row `numbers[i]` of `keys` and of `vectors`.
struct Glance {
  Matrix<const float> keys;
  Matrix<const float> vectors;
  std::span<const std::uint32_t> numbers;
  std::span<const float> query;
  /// A row w for each head, which scores a position as w . tanh(key + query).
  Matrix<const float> heads;
  /// As long as the query.
  std::span<float> scratch;
};

/// Writes, in a row for each head, the softmax of the scores and the vectors' sum under it.
void attend(const Glance& glance, Matrix<float> weights, Matrix<float> sums);

struct GlanceGradients {
  Matrix<const float> sums;
  /// What reaches the weights other than through the sums. It is spent.
  Matrix<float> weights;
  /// These four are added to.
  Matrix<float> keys;
  Matrix<float> vectors;
  std::span<float> query;
  Matrix<float> heads;
};

void attend_backward(const Glance& glance, Matrix<const float> weights,
                     const GlanceGradients& gradients);

/// For each head, and side by side for each row of `coordinates`, the sum over positions of
/// weight * coordinate * vector.
void take_moments(const Glance& glance, Matrix<const float> coordinates,
                  Matrix<const float> weights, Matrix<float> moments);
/// Adds to the last two.
void moments_backward(const Glance& glance, Matrix<const float> coordinates,
                      Matrix<const float> weights, Matrix<const float> moment_gradient,
                      Matrix<float> weight_gradient, Matrix<float> vector_gradient);

}  // namespace peephole::nn
