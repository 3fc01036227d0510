#include "peephole/nn/convolutions.h"

#include <fmt/format.h>

#include <numbers>

#include "peephole/core/error.h"

namespace peephole::nn {
namespace {

std::vector<Window> windows_of(const Convolutions::Shape& shape) {
  std::vector<Window> windows;
  Window below{.height = shape.image.height, .width = shape.image.width};
  for (std::size_t layer = 0; layer < shape.kernels.size(); ++layer) {
    const std::size_t kernel = shape.kernels[layer];
    const std::size_t stride = shape.strides[layer];
    if (std::min(below.height, below.width) < kernel) {
      fail(
          "an image of {} x {} is too small for the CNN: layer {} gets {} x {} and has a kernel of "
          "{}. Lower net.kernels ({}) and net.strides ({}), or use a larger image.",
          shape.image.height, shape.image.width, layer + 1, below.height, below.width, kernel,
          fmt::join(shape.kernels, ","), fmt::join(shape.strides, ","));
    }
    below = {kernel, stride, ((below.height - kernel) / stride) + 1,
             ((below.width - kernel) / stride) + 1};
    windows.push_back(below);
  }
  return windows;
}

}  // namespace

Convolutions::Convolutions(Layout& layout, const std::string& name, const Shape& shape,
                           Precision precision)
    : patches_(shape.image, windows_of(shape), shape.share), activation_(shape.activation) {
  const double gain = activation_ == Activation::kRelu ? std::numbers::sqrt2 : 1;
  std::size_t channels = shape.image.planes;
  for (std::size_t layer = 0; layer < shape.filters.size(); ++layer) {
    const std::string own = fmt::format("{}.{}", name, layer);
    const std::size_t inputs = channels * shape.kernels[layer] * shape.kernels[layer];
    channels = shape.filters[layer];
    layers_.push_back({Linear(layout, own + ".weight", inputs, channels, gain, precision,
                              Linear::Gradient::kAdded),
                       layout.add(own + ".bias", 1, channels, constant(0))});
  }
}

double Convolutions::bytes_per_image() const {
  double bytes = 0;
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    const Window& window = patches_.window(layer);
    const Linear& linear = layers_[layer].linear;
    // A patch has a record, an output and its gradient, a number and up to eight table entries.
    const std::size_t record = layer == 0 ? linear.inputs() / window.kernel * (window.kernel + 7)
                                          : 4 * window.kernel * window.kernel;
    bytes += static_cast<double>(window.positions()) *
             static_cast<double>(record + (8 * linear.outputs()) + 68);
  }
  return bytes;
}

std::size_t Convolutions::fill_block(std::size_t layer, std::size_t first) {
  const std::size_t count = std::min(block_, patches_.count(layer) - first);
  inputs_.reshape(block_, layers_[layer].linear.inputs());
  if (layer == 0) {
    unpack_pixels(patches_.pixels().slice_rows(first, count).values(), patches_.window(0).kernel,
                  scale_, inputs_.view().slice_rows(0, count).values());
  } else {
    gather(layers_[layer - 1].output, patches_.under(layer).slice_rows(first, count), inputs_);
  }
  std::ranges::fill(inputs_.view().slice_rows(count, block_ - count).values(), 0.0F);
  return count;
}

void Convolutions::forward(const Weights& weights, Matrix<const std::uint8_t> pixels,
                           PixelScale scale) {
  scale_ = scale;
  // The few images of acting would leave most of a large block empty.
  block_ = pixels.rows() < 32 ? 32 : 128;
  patches_.find(pixels);
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    Layer& layer = layers_[index];
    layer.output.reshape((patches_.count(index) + block_ - 1) / block_ * block_,
                         layer.linear.outputs());
    for (std::size_t first = 0; first < layer.output.rows(); first += block_) {
      fill_block(index, first);
      const Matrix<float> output = layer.output.view().slice_rows(first, block_);
      layer.linear.forward(weights, inputs_, output);
      activate(activation_, layer.bias.values(weights.values()), output);
    }
  }
}

void Convolutions::clear_gradient(Layer& layer) {
  layer.gradient.reshape(layer.output.rows(), layer.output.columns());
  std::ranges::fill(layer.gradient.values(), 0.0F);
}

void Convolutions::backward(const Weights& weights, std::span<float> gradients) {
  for (std::size_t index = layers_.size(); index-- > 0;) {
    Layer& layer = layers_[index];
    activate_backward(activation_, layer.output, layer.gradient, layer.bias.values(gradients));
    layer.linear.clear_gradient(gradients);
    if (index > 0) clear_gradient(layers_[index - 1]);
    for (std::size_t first = 0; first < layer.output.rows(); first += block_) {
      const std::size_t count = fill_block(index, first);
      const Matrix<const float> gradient = layer.gradient.view().slice_rows(first, block_);
      layer.linear.weight_gradient(inputs_, gradient, gradients);
      if (index == 0) continue;
      layer.linear.input_gradient(weights, gradient, inputs_);
      scatter_add(inputs_, patches_.under(index).slice_rows(first, count),
                  layers_[index - 1].gradient);
    }
  }
}

}  // namespace peephole::nn
