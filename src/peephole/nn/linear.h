#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "peephole/nn/kernels/gemm.h"
#include "peephole/nn/weights.h"

namespace peephole::nn {

/// A weight matrix of `inputs` rows and `outputs` columns, and the three products that use it. An
/// input may lack its last columns, which then count as 0 and cost nothing.
class Linear {
 public:
  /// What `weight_gradient` does to its slot: a layer that works in blocks adds them up.
  enum class Gradient : bool { kOverwritten, kAdded };

  Linear(Layout& layout, std::string name, std::size_t inputs, std::size_t outputs, double gain,
         Precision precision, Gradient gradient = Gradient::kOverwritten)
      : slot_(layout.add(std::move(name), inputs, outputs, scaled_normal(gain))),
        forward_(Gemm::Form::kPlain, precision),
        to_input_(Gemm::Form::kRightTransposed, precision),
        to_weights_(Gemm::Form::kLeftTransposed, precision, gradient == Gradient::kAdded) {}

  [[nodiscard]] const Slot& slot() const { return slot_; }
  [[nodiscard]] std::size_t inputs() const { return slot_.rows; }
  [[nodiscard]] std::size_t outputs() const { return slot_.columns; }

  void forward(const Weights& weights, Matrix<const float> input, Matrix<float> output,
               const Epilogue& after = {}) {
    forward_(input, slot_.matrix(weights.values()).slice_rows(0, input.columns()), output,
             weights.version(), after);
  }
  void input_gradient(const Weights& weights, Matrix<const float> output_gradient,
                      Matrix<float> result) {
    to_input_(output_gradient, slot_.matrix(weights.values()).slice_rows(0, result.columns()),
              result, weights.version());
  }
  void clear_gradient(std::span<float> gradients) const {
    std::ranges::fill(slot_.values(gradients), 0.0F);
  }
  void weight_gradient(Matrix<const float> input, Matrix<const float> output_gradient,
                       std::span<float> gradients) {
    to_weights_(input, output_gradient, slot_.matrix(gradients).slice_rows(0, input.columns()));
    std::ranges::fill(slot_.values(gradients).subspan(input.columns() * outputs()), 0.0F);
  }

 private:
  Slot slot_;
  Gemm forward_, to_input_, to_weights_;
};

}  // namespace peephole::nn
