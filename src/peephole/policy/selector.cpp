#include "peephole/policy/selector.h"

#include "peephole/nn/linear.h"

namespace peephole {
namespace {

struct SelectorContext {
  nn::Layout& layout;
  Encoder& encoder;
  const NetworkConfig& config;
  const Settings& parameters;
  const std::string& prefix;
};

/// Passes every feature.
class AllSelector : public Selector {
 public:
  explicit AllSelector(const SelectorContext& context) : encoder_(&context.encoder) {}

  [[nodiscard]] std::size_t outputs() const final { return encoder_->width(); }
  [[nodiscard]] bool learns() const final { return encoder_->map_width() > 0; }

  Matrix<const float> forward(const nn::Weights& /*weights*/, Matrix<const float> features) final {
    return features;
  }
  void backward(const nn::Weights& /*weights*/, Matrix<const float> output_gradient,
                std::span<float> /*gradients*/) final {
    encoder_->add_gradient(output_gradient);
  }

 private:
  Encoder* encoder_;
};

/// Attends to the CNN's last map, and passes every feature that is not of pixels.
class AttentionSelector final : public AllSelector {
 public:
  explicit AttentionSelector(const SelectorContext& context)
      : AllSelector(context),
        attention_(context.layout, context.prefix + "attention", *context.encoder.cnn(),
                   {context.config.spec.cores.front().parameters.size("width"),
                    context.parameters.size("units"), context.parameters.size("heads"),
                    nn::position_named(context.parameters.text("position"))},
                   context.config.precision) {}

  [[nodiscard]] nn::Attention* attention() override { return &attention_; }

 private:
  nn::Attention attention_;
};

/// Passes the features of the listed patches and values.
class ManualSelector final : public Selector {
 public:
  explicit ManualSelector(const SelectorContext& context)
      : encoder_(&context.encoder),
        listed_(encoder_->features_of(context.parameters.sizes("inputs"))) {}

  [[nodiscard]] std::size_t outputs() const override { return listed_.size(); }
  [[nodiscard]] bool learns() const override { return encoder_->map_width() > 0; }

  Matrix<const float> forward(const nn::Weights& /*weights*/,
                              Matrix<const float> features) override {
    selected_.reshape(features.rows(), listed_.size());
    for (std::size_t row = 0; row < features.rows(); ++row) {
      std::ranges::transform(listed_, selected_[row].begin(),
                             [from = features[row]](std::size_t feature) { return from[feature]; });
    }
    return selected_;
  }

  void backward(const nn::Weights& /*weights*/, Matrix<const float> output_gradient,
                std::span<float> /*gradients*/) override {
    // The features that are not listed keep a gradient of 0.
    feature_gradient_.reshape(output_gradient.rows(), encoder_->width());
    for (std::size_t row = 0; row < output_gradient.rows(); ++row) {
      for (std::size_t i = 0; i < listed_.size(); ++i)
        feature_gradient_[row][listed_[i]] = output_gradient[row][i];
    }
    encoder_->add_gradient(feature_gradient_);
  }

 private:
  Encoder* encoder_;
  std::vector<std::size_t> listed_;
  Table<float> selected_, feature_gradient_;
};

/// A learned linear map of the features.
class LinearSelector final : public Selector {
 public:
  explicit LinearSelector(const SelectorContext& context)
      : encoder_(&context.encoder),
        map_(context.layout, context.prefix + "selector.weight", encoder_->width(),
             context.parameters.size("width"), 1, context.config.precision) {}

  [[nodiscard]] std::size_t outputs() const override { return map_.outputs(); }
  [[nodiscard]] bool learns() const override { return true; }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features) override {
    features_ = features;
    selected_.reshape(features.rows(), map_.outputs());
    map_.forward(weights, features, selected_);
    return selected_;
  }

  void backward(const nn::Weights& weights, Matrix<const float> output_gradient,
                std::span<float> gradients) override {
    map_.weight_gradient(features_, without_gaps(output_gradient, gradient_), gradients);
    if (encoder_->map_width() == 0) return;
    feature_gradient_.reshape(features_.rows(), features_.columns());
    map_.input_gradient(weights, gradient_, feature_gradient_);
    encoder_->add_gradient(feature_gradient_);
  }

 private:
  Encoder* encoder_;
  nn::Linear map_;
  Matrix<const float> features_;
  Table<float> selected_, gradient_, feature_gradient_;
};

struct SelectorCode {
  std::unique_ptr<Selector> (*make)(const SelectorContext& context);
  bool reads_flat_map = true;
};

template <typename Type>
std::unique_ptr<Selector> new_selector(const SelectorContext& context) {
  return std::make_unique<Type>(context);
}

const SelectorCode& selector_code(const Block& block) {
  static const std::map<std::string, SelectorCode> selectors = {
      {"all", {new_selector<AllSelector>}},
      {"manual", {new_selector<ManualSelector>}},
      {"linear", {new_selector<LinearSelector>}},
      {"attention", {.make = new_selector<AttentionSelector>, .reads_flat_map = false}}};
  return native_code(selectors, block);
}

}  // namespace

std::unique_ptr<Selector> make_selector(nn::Layout& layout, Encoder& encoder,
                                        const NetworkConfig& config, const std::string& prefix) {
  const Block& block = config.spec.selector.value();
  return selector_code(block).make({layout, encoder, config, block.parameters, prefix});
}

bool reads_flat_map(const Block& selector) { return selector_code(selector).reads_flat_map; }

}  // namespace peephole
