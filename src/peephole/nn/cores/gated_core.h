#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "peephole/nn/cores/core.h"

namespace peephole::nn {

/// One time step of a cell, with a row for each sequence. The `cell` matrices have no
/// columns unless it keeps a cell state.
struct GateStep {
  /// The input product on entry; the forward pass leaves the gates' values here, and the
  /// backward pass the input product's gradient.
  Matrix<float> gates;
  /// What else the backward pass needs, one value for each unit.
  Matrix<float> saved;
  /// The state that this step starts from, already blanked where an episode starts.
  Matrix<const float> hidden;
  Matrix<const float> cell;
  /// 1 where the next step starts an episode, so that nothing passes between the two.
  std::span<const std::uint8_t> next_starts;

  /// 1 where state passes to the next step, 0 where an episode ends.
  [[nodiscard]] float kept(std::size_t row) const { return next_starts[row] != 0 ? 0.0F : 1.0F; }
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
  /// Written only by a cell in which it differs from that of the input product.
  Matrix<float> recurrent_product;
  /// Added to.
  std::span<float> bias;
};

/// What tells one gated cell from another.
struct Gates {
  /// Each gate has a column for each unit, and they lie one after another.
  std::size_t count;
  /// Whether the state has a second value for each unit, after the outputs.
  bool has_cell_state;
  /// Whether the recurrent product's gradient differs from the input product's.
  bool has_recurrent_gradient;
  /// Sets a unit's biases, which have a row for each gate, from the logit of keeping its value.
  void (*start_biases)(Matrix<float> biases, std::size_t unit, float keeping);
  void (*forward)(const GateStep& step, Matrix<const float> recurrent_product,
                  std::span<const float> bias, const GateOutputs& outputs);
  void (*backward)(const GateStep& step, const GateGradients& gradients);
};

/// A core whose gates read a product of the input, a product of the last output, and a bias.
///
/// The input product and both weight gradients are done for all steps at once, which leaves one
/// product and one fused gate kernel for each step. With attention, the input product is done step
/// by step too.
[[nodiscard]] std::unique_ptr<Core> make_gated_core(Layout& layout, const Core::Shape& shape,
                                                    const Gates& gates);

}  // namespace peephole::nn
