#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/nn/kernels/elementwise.h"
#include "peephole/nn/linear.h"
#include "peephole/nn/map_gemm.h"

namespace peephole::nn {

/// `relu` or `tanh`. Throws for any other name.
[[nodiscard]] Activation activation_named(std::string_view name);

/// Whether a backward pass goes on to the gradient of its input.
enum class InputGradient : bool { kSkip, kCompute };

/// Fully connected layers in a row; with none, the identity.
///
/// Like every layer, it owns scratch space and no weights, so each thread has its own. The views
/// that it returns hold until its next pass of the same direction.
class Mlp {
 public:
  /// With `map`, which must outlive it, the first layer reads that before its `inputs` values. It
  /// then adds to the map's gradient, and gives none for the values.
  Mlp(std::string name, std::size_t inputs, Precision precision, Convolutions* map = nullptr);

  /// Adds a layer. Its first weights are `gain` times those that keep the size of a signal.
  void add(Layout& layout, std::size_t outputs, Activation activation, double gain = 1);
  [[nodiscard]] std::size_t outputs() const { return outputs_; }

  /// `input` must live until the backward pass.
  Matrix<const float> forward(const Weights& weights, Matrix<const float> input);
  /// Overwrites its slots of `gradients`, and spends `output_gradient`.
  Matrix<float> backward(const Weights& weights, Matrix<float> output_gradient,
                         std::span<float> gradients, InputGradient wanted);

 private:
  struct Layer {
    Linear linear;
    Slot bias;
    Activation activation;
    Matrix<const float> input;
    Table<float> output, input_gradient;
  };

  std::string name_;
  std::size_t outputs_;
  Precision precision_;
  std::optional<MapGemm> map_;
  std::vector<Layer> layers_;
};

}  // namespace peephole::nn
