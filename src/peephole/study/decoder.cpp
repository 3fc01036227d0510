#include "peephole/study/decoder.h"

#include <algorithm>
#include <cmath>

#include "peephole/nn/adam.h"
#include "peephole/nn/kernels/denormals.h"

namespace peephole::study {
namespace {

constexpr std::size_t kHidden = 256;
constexpr std::size_t kBatch = 128;
constexpr std::size_t kEpochs = 8;
constexpr double kFirstRate = 4e-3;
constexpr double kSurest = 1e-6;

}  // namespace

nn::Mlp Decoder::two_layers(nn::Layout& layout, std::size_t inputs, std::size_t pixels) {
  nn::Mlp layers("decoder", inputs, nn::Precision::kF32);
  layers.add(layout, kHidden, nn::Activation::kRelu);
  layers.add(layout, pixels, nn::Activation::kIdentity, 0.01);
  return layers;
}

Decoder::Decoder(Matrix<const float> activations, Matrix<const float> shades, std::uint64_t seed,
                 const std::function<void()>& check_interrupt)
    : layers_(two_layers(layout_, activations.columns(), shades.columns())),
      weights_(layout_, Random(seed)) {
  const nn::FlushDenormals flush;
  start_at_the_mean(shades);
  nn::Adam adam(layout_.size(), 1, 1e-8F);
  Random random(seed, 1);
  Table<float> inputs(kBatch, activations.columns());
  std::vector<std::size_t> rows(kBatch);
  const std::size_t updates = std::max<std::size_t>(kEpochs * shades.rows() / kBatch, 200);
  for (std::size_t update = 0; update < updates; ++update) {
    check_interrupt();
    for (std::size_t place = 0; place < kBatch; ++place) {
      rows[place] = random.below(shades.rows());
      std::ranges::copy(activations[rows[place]], inputs[place].begin());
    }
    predict(inputs);
    // The gradient of the cross-entropy with respect to a logit is the error in the shade.
    for (std::size_t place = 0; place < kBatch; ++place)
      std::ranges::transform(predicted_[place], shades[rows[place]], predicted_[place].begin(),
                             std::minus());
    layers_.backward(weights_, predicted_, adam.gradient(0), nn::InputGradient::kSkip);
    adam.step(weights_,
              kFirstRate * (1 - (static_cast<double>(update) / static_cast<double>(updates))), 0);
  }
}

/// Most pixels never change, and would otherwise take most of the training.
void Decoder::start_at_the_mean(Matrix<const float> shades) {
  const std::span<float> biases = layout_.entries().back().slot.values(weights_.change());
  for (std::size_t row = 0; row < shades.rows(); ++row) nn::add(shades[row], biases);
  const auto rows = static_cast<float>(shades.rows());
  for (float& bias : biases) bias = std::log((bias + 0.1F) / (std::max(rows - bias, 0.0F) + 0.1F));
}

Matrix<const float> Decoder::predict(Matrix<const float> activations) {
  const Matrix<const float> logits = layers_.forward(weights_, activations);
  predicted_.reshape(logits.rows(), logits.columns());
  std::ranges::transform(logits.values(), predicted_.values().begin(),
                         [](float logit) { return 1 / (1 + std::exp(std::min(-logit, 80.0F))); });
  return predicted_;
}

double excess_cross_entropy(double truth, double predicted) {
  predicted = std::clamp(predicted, kSurest, 1 - kSurest);
  const auto term = [](double share, double guess) {
    return share > 0 ? share * std::log(share / guess) : 0;
  };
  return term(truth, predicted) + term(1 - truth, 1 - predicted);
}

}  // namespace peephole::study
