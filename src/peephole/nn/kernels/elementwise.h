#pragma once

#include <cstdint>
#include <span>

#include "peephole/core/matrix.h"

namespace peephole::nn {

enum class Activation : std::uint8_t { kIdentity, kRelu, kTanh };

/// values = activation(values + bias), with a bias for each column.
void activate(Activation activation, std::span<const float> bias, Matrix<float> values);

/// Turns `gradient` from that of the `outputs` of `activate` into that of its inputs, and writes
/// its column sums to `bias_gradient`.
void activate_backward(Activation activation, Matrix<const float> outputs, Matrix<float> gradient,
                       std::span<float> bias_gradient);

/// sum += addend
void add(std::span<const float> addend, std::span<float> sum);

/// exp of values up to 0; exactly 0 below -87, where f32 runs out.
void exponentiate(std::span<const float> values, std::span<float> results);

/// (value - mean) * scale, clipped to `limit` either side of 0, with a mean and scale per column.
void standardize(Matrix<const float> values, std::span<const float> means,
                 std::span<const float> scales, float limit, Matrix<float> results);

/// To nearest, ties to even.
void round_to_bf16(std::span<const float> values, std::span<std::uint16_t> results);

}  // namespace peephole::nn
