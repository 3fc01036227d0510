#pragma once

#include <cstdint>
#include <span>

#include "peephole/core/matrix.h"

namespace peephole::nn {

/// An LSTM's gates lie in the order input, forget, candidate, output. A GRU's lie in the order
/// reset, update, candidate, and its reset gate applies after the recurrent product.
enum class Cell : std::uint8_t { kLstm, kGru };

/// One time step of a cell, with a row for each sequence. A GRU has no `cell` matrices.
struct GateStep {
  /// The input product on entry; the forward pass leaves the gates' values here, and the
  /// backward pass the input product's gradient.
  Matrix<float> gates;
  /// What else the backward pass needs: tanh of an LSTM's cell, or the recurrent product of a
  /// GRU's candidate.
  Matrix<float> saved;
  /// The state that this step starts from, already blanked where an episode starts.
  Matrix<const float> hidden;
  Matrix<const float> cell;
  /// 1 where the next step starts an episode, so that nothing passes between the two.
  std::span<const std::uint8_t> next_starts;
};

struct GateOutputs {
  Matrix<float> output;
  /// The state that the next step starts from.
  Matrix<float> next_hidden;
  Matrix<float> next_cell;
};

struct GateGradients {
  Matrix<const float> output;
  /// What the next step sent back through its recurrent product.
  Matrix<const float> next_hidden;
  /// What passes from step to step outside that product. Read, then written for the step before.
  Matrix<float> carry;
  /// Written by a GRU alone: an LSTM's equals that of the input product.
  Matrix<float> recurrent_product;
  /// Added to.
  std::span<float> bias;
};

void gates_forward(Cell cell, const GateStep& step, Matrix<const float> recurrent_product,
                   std::span<const float> bias, const GateOutputs& outputs);
void gates_backward(Cell cell, const GateStep& step, const GateGradients& gradients);

}  // namespace peephole::nn
