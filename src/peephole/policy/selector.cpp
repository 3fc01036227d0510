#include "peephole/policy/selector.h"

namespace peephole {

Selector::Selector(nn::Layout& layout, Encoder& encoder, const NetworkConfig& config)
    : encoder_(&encoder),
      learns_(config.kind == MemoryKind::kLinear || encoder.map_width() > 0),
      outputs_(encoder.width()) {
  if (config.kind == MemoryKind::kManual) {
    listed_ = encoder.features_of(config.remember);
    outputs_ = listed_->size();
  } else if (config.kind == MemoryKind::kLinear) {
    map_.emplace(layout, "selector.weight", encoder.width(), config.selected, 1, config.precision);
    outputs_ = config.selected;
  }
}

Matrix<const float> Selector::forward(const nn::Weights& weights, Matrix<const float> features) {
  if (!listed_ && !map_) return features;
  features_ = features;
  selected_.reshape(features.rows(), outputs_);
  if (map_) map_->forward(weights, features, selected_);
  for (std::size_t row = 0; listed_ && row < features.rows(); ++row) {
    std::ranges::transform(*listed_, selected_[row].begin(),
                           [from = features[row]](std::size_t feature) { return from[feature]; });
  }
  return selected_;
}

void Selector::backward(const nn::Weights& weights, Matrix<const float> output_gradient,
                        std::span<float> gradients) {
  if (!listed_ && !map_) {
    encoder_->add_gradient(output_gradient);
    return;
  }
  if (map_) map_->weight_gradient(features_, without_gaps(output_gradient, gradient_), gradients);
  if (encoder_->map_width() == 0) return;
  feature_gradient_.reshape(features_.rows(), features_.columns());
  if (map_) map_->input_gradient(weights, gradient_, feature_gradient_);
  // The features that are not listed keep a gradient of 0.
  for (std::size_t row = 0; listed_ && row < features_.rows(); ++row) {
    for (std::size_t i = 0; i < outputs_; ++i)
      feature_gradient_[row][(*listed_)[i]] = output_gradient[row][i];
  }
  encoder_->add_gradient(feature_gradient_);
}

}  // namespace peephole
