#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/nn/kernels/elementwise.h"
#include "peephole/nn/kernels/lookup.h"
#include "peephole/nn/linear.h"
#include "peephole/nn/patches.h"

namespace peephole::nn {

/// A CNN that convolves each distinct patch of a batch once. Rendered frames repeat most of their
/// patches, and the result is exact. Where patches do not repeat it is a dense convolution.
///
/// Patches go through oneDNN in blocks of a fixed size, so that one plan serves however many
/// there are, and a block stays in the cache.
class Convolutions {
 public:
  struct Shape {
    ImageShape image;
    /// One of each for each layer.
    std::vector<std::size_t> filters, kernels, strides;
    Activation activation = Activation::kRelu;
    bool share = true;
  };

  /// Throws if the image is too small for the layers.
  Convolutions(Layout& layout, const std::string& name, const Shape& shape, Precision precision);

  /// The last layer's map has `window().positions()` vectors of `channels()` values.
  [[nodiscard]] const Window& window() const { return patches_.window(layers_.size() - 1); }
  [[nodiscard]] std::size_t channels() const { return layers_.back().linear.outputs(); }
  /// The scratch space for one image, if no patch repeats.
  [[nodiscard]] double bytes_per_image() const;

  void forward(const Weights& weights, Matrix<const std::uint8_t> pixels, PixelScale scale = {});
  /// The last map's distinct vectors, then spare rows up to a multiple of `block()`.
  [[nodiscard]] Matrix<const float> vectors() const { return layers_.back().output; }
  /// For each image, the row of `vectors()` at each position.
  [[nodiscard]] Matrix<const std::uint32_t> numbers() const {
    return patches_.numbers(layers_.size() - 1);
  }
  [[nodiscard]] std::size_t block() const { return block_; }
  [[nodiscard]] const Patches& patches() const { return patches_; }

  /// A backward pass clears the gradient of `vectors()`, lets their readers add to it, and then
  /// calls `backward`, which overwrites its slots of `gradients`.
  void clear_gradient() { clear_gradient(layers_.back()); }
  [[nodiscard]] Matrix<float> gradient() { return layers_.back().gradient; }
  void backward(const Weights& weights, std::span<float> gradients);

 private:
  struct Layer {
    Linear linear;
    Slot bias;
    Table<float> output, gradient;
  };

  static void clear_gradient(Layer& layer);
  /// Lays out the inputs of one block of a layer's patches, and returns how many are real.
  std::size_t fill_block(std::size_t layer, std::size_t first);

  Patches patches_;
  Activation activation_;
  std::vector<Layer> layers_;
  PixelScale scale_;
  std::size_t block_ = 0;
  Table<float> inputs_;
};

}  // namespace peephole::nn
