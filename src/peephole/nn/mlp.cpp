#include "peephole/nn/mlp.h"

#include <numbers>

#include "peephole/core/error.h"

namespace peephole::nn {

Activation activation_named(std::string_view name) {
  if (name == "relu") return Activation::kRelu;
  if (name == "tanh") return Activation::kTanh;
  fail("there is no activation \"{}\"", name);
}

Mlp::Mlp(std::string name, std::size_t inputs, Precision precision, Convolutions* map)
    : name_(std::move(name)), outputs_(inputs), precision_(precision) {
  if (map == nullptr) return;
  map_.emplace(*map, precision);
  outputs_ += map->window().positions() * map->channels();
}

void Mlp::add(Layout& layout, std::size_t outputs, Activation activation, double gain) {
  const std::string name = name_ + "." + std::to_string(layers_.size());
  if (activation == Activation::kRelu) gain *= std::numbers::sqrt2;  // it zeroes half its inputs
  layers_.push_back({Linear(layout, name + ".weight", outputs_, outputs, gain, precision_),
                     layout.add(name + ".bias", 1, outputs, constant(0)), activation});
  outputs_ = outputs;
}

Matrix<const float> Mlp::forward(const Weights& weights, Matrix<const float> input) {
  for (Layer& layer : layers_) {
    layer.input = input;
    layer.output.reshape(input.rows(), layer.linear.outputs());
    const Epilogue after{layer.bias.values(weights.values()), layer.activation};
    if (map_ && &layer == &layers_.front()) {
      map_->forward(layer.linear.slot().matrix(weights.values()), input, layer.output);
      after.apply(layer.output);
    } else {
      layer.linear.forward(weights, input, layer.output, after);
    }
    input = layer.output;
  }
  return input;
}

Matrix<float> Mlp::backward(const Weights& weights, Matrix<float> output_gradient,
                            std::span<float> gradients, InputGradient wanted) {
  for (std::size_t index = layers_.size(); index-- > 0;) {
    Layer& layer = layers_[index];
    activate_backward(layer.activation, layer.output, output_gradient,
                      layer.bias.values(gradients));
    if (map_ && index == 0) {
      const Slot& slot = layer.linear.slot();
      map_->backward(slot.matrix(weights.values()), layer.input, output_gradient,
                     slot.matrix(gradients));
      return {};
    }
    layer.linear.weight_gradient(layer.input, output_gradient, gradients);
    if (index == 0 && wanted == InputGradient::kSkip) return {};
    layer.input_gradient.reshape(output_gradient.rows(), layer.input.columns());
    layer.linear.input_gradient(weights, output_gradient, layer.input_gradient);
    output_gradient = layer.input_gradient;
  }
  return output_gradient;
}

}  // namespace peephole::nn
