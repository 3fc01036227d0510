#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "peephole/nn/attention.h"
#include "peephole/nn/kernels/gates.h"
#include "peephole/nn/mlp.h"

namespace peephole::nn {

/// An LSTM or a GRU over a batch of sequences, whose state is blanked in place wherever an
/// episode starts. Rows are ordered by time step, then by sequence.
///
/// The input product and both weight gradients are done for all steps at once, which leaves one
/// product and one fused gate kernel for each step.
class Recurrent {
 public:
  struct Shape {
    Cell cell = Cell::kLstm;
    std::size_t inputs = 0;
    std::size_t width = 0;
    /// Units start out forgetting over spans spread from 2 to this many steps.
    double timescale = 2;
  };

  /// With `attention`, which must outlive it, the first columns of the input are written step by
  /// step by that, and the input product is done step by step too.
  Recurrent(Layout& layout, const std::string& name, const Shape& shape, Precision precision,
            Attention* attention = nullptr);

  /// The hidden values, then an LSTM's cell values.
  [[nodiscard]] std::size_t state_width() const { return shape_.width + cell_width(); }

  /// `state` has a row for each sequence, and is advanced to the end. `starts` has a flag for
  /// each row of `input`, which must live until the backward pass.
  Matrix<const float> forward(const Weights& weights, Matrix<const float> input,
                              std::span<const std::uint8_t> starts, Matrix<float> state);
  /// Overwrites its slots of `gradients`. Once for each forward pass.
  Matrix<float> backward(const Weights& weights, Matrix<const float> output_gradient,
                         std::span<float> gradients, InputGradient wanted);

 private:
  [[nodiscard]] std::size_t cell_width() const {
    return shape_.cell == Cell::kLstm ? shape_.width : 0;
  }
  [[nodiscard]] GateStep step_at(std::size_t first_row);

  Shape shape_;
  Attention* attention_;
  Linear from_input_, from_hidden_;
  Slot bias_;

  std::size_t sequences_ = 0;
  Matrix<const float> input_;
  Table<float> gates_, saved_, output_, recurrent_product_;
  /// These three have one step more than the input.
  Table<float> hidden_, cell_;
  Buffer<std::uint8_t> starts_;
  Table<float> hidden_gradient_, carry_, recurrent_gradient_, input_gradient_;
};

}  // namespace peephole::nn
