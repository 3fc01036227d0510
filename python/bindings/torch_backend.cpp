#include <algorithm>

#include "errors.h"
#include "network_layout.h"
#include "peephole/core/error.h"
#include "peephole/policy/distribution.h"
#include "peephole/policy/network.h"
#include "peephole/policy/selector.h"
#include "runtime.h"

namespace peephole::python {
namespace {

constexpr std::string_view kPyTorch = "PyTorch";

/// A view, which Python must not keep. PyTorch cannot wrap a read-only array.
template <typename T>
nb::object lent(Matrix<T> matrix) {
  using Plain = std::remove_const_t<T>;
  static Plain nothing{};
  const auto stride = static_cast<std::int64_t>(matrix.stride());
  return nb::cast(
      nb::ndarray<nb::numpy, Plain>(matrix.empty() ? &nothing : const_cast<Plain*>(matrix.data()),
                                    {matrix.rows(), matrix.columns()}, {}, {stride, 1}),
      nb::rv_policy::reference);
}

template <typename T>
nb::object lent(std::span<T> values) {
  return lent(Matrix<T>(values, values.size(), 1));
}

NetworkConfig without_images(NetworkConfig config) {
  config.spec.encoder = Block::from_values(Block::Role::kEncoder, "flatten", {});
  return config;
}

/// What follows a user's encoder is laid out as if its outputs were the observation: values, or an
/// image that one convolution of 1 x 1 reads.
void stand_in_for(const std::vector<std::size_t>& outputs, Spaces& spaces, NetworkConfig& config) {
  NetworkSpec& spec = config.spec;
  if (outputs.size() == 3) {
    spaces.observation.assign(outputs[0], Part::image({outputs[1], outputs[2]}));
    const std::int64_t filters =
        std::get<Integers>(spec.encoder.parameters.value("filters")).back();
    spec.encoder = Block::from_values(
        Block::Role::kEncoder, "cnn",
        {{"filters", filters}, {"kernels", 1}, {"strides", 1}, {"activation", "relu"}});
    return;
  }
  if (spec.selector && !reads_flat_map(*spec.selector)) {
    fail("{} memory needs a map of (channels, height, width), and {} gives {} values",
         spec.selector->type, config.encoder, outputs[0]);
  }
  config = without_images(config);
  spaces.observation = {
      Part::box(std::vector<float>(outputs[0], -1), std::vector<float>(outputs[0], 1))};
}

/// The library encodes the values that are not pixels, and PyTorch does the rest.
class TorchBackend final : public Backend {
 public:
  TorchBackend(const nb::object& open, Spaces spaces, NetworkConfig config, Purpose purpose)
      : encoder_(layout_, spaces, without_images(config)),
        parameter_width_(make_distribution(spaces.action)->parameter_width()),
        slots_(config.spec.input.slots),
        backend_(share(
            open(config.device, config.encoder, Spaces(spaces), purpose == Purpose::kLearning))) {
    const std::string spec = config.spec.to_json();
    if (!config.encoder.empty()) {
      stand_in_for(nb::cast<std::vector<std::size_t>>(backend_->attr("encoder_outputs")), spaces,
                   config);
    }
    const Network native(spaces, config);
    layout_ = native.layout();
    state_width_ = native.state_width();
    if (const auto size = nb::cast<std::size_t>(backend_->attr("encoder_size")); size > 0) {
      const auto draw = [backend = backend_](Matrix<float> to, Random& random) {
        call_out(kPyTorch, [&] { backend->attr("draw_encoder")(random.next(), lent(to)); });
      };
      layout_.add("encoder.weights", 1, size, draw);
      if (config.spec.separate_critic) layout_.add("critic.encoder.weights", 1, size, draw);
    }
    NetworkLayout built(spaces, config, *this);
    built.spec = spec;
    backend_->attr("build")(std::move(built));
  }

  [[nodiscard]] const nn::Layout& layout() const override { return layout_; }
  [[nodiscard]] std::size_t state_width() const override { return state_width_; }
  /// PyTorch reports its own lack of memory.
  [[nodiscard]] double bytes_per_row() const override { return encoder_.bytes_per_row(); }

  Outputs forward(const nn::Weights& weights, const Normalizer& normalizer, const Inputs& inputs,
                  Matrix<float> state) override {
    const std::size_t rows = inputs.starts.size();
    const Matrix<const float> features = encoder_.forward(weights, normalizer, inputs);
    feedback_.reshape(rows, encoder_.feedback_width());
    encoder_.encode_feedback(inputs, feedback_);
    pieces_.reshape(rows, slots_);
    std::ranges::fill(pieces_.values(), 0.0F);
    if (!inputs.pieces.empty())
      copy_rows(inputs.pieces, pieces_.view().slice_columns(0, inputs.pieces.columns()));
    parameters_.reshape(rows, parameter_width_);
    values_.resize(rows);
    call_out(kPyTorch, [&] {
      if (version_ != weights.version()) backend_->attr("load")(lent(weights.values()));
      version_ = weights.version();
      const nn::PixelScale scale = normalizer.pixel_scale();
      backend_->attr("forward")(lent(features), lent(feedback_.view()), lent(pieces_.view()),
                                lent(inputs.pixels), nb::make_tuple(scale.factor, scale.offset),
                                lent(inputs.starts), lent(state), lent(parameters_.view()),
                                lent(std::span(values_)));
    });
    return {parameters_, values_, {}};
  }

  void backward(const nn::Weights& /*weights*/, Matrix<float> parameter_gradient,
                std::span<float> value_gradient, std::span<float> gradients) override {
    call_out(kPyTorch, [&] {
      backend_->attr("backward")(lent(parameter_gradient), lent(value_gradient), lent(gradients));
    });
  }

 private:
  nn::Layout layout_;
  Encoder encoder_;
  std::size_t parameter_width_;
  std::size_t slots_;
  std::size_t state_width_ = 0;
  SharedObject backend_;
  std::optional<std::uint64_t> version_;
  Table<float> feedback_, pieces_, parameters_;
  Buffer<float> values_;
};

}  // namespace

BackendFactory torch_backends(const nb::object& open) {
  if (open.is_none()) return {};
  return [held = share(open)](const Spaces& spaces, const NetworkConfig& config,
                              Backend::Purpose purpose) {
    return call_out(kPyTorch, [&]() -> std::unique_ptr<Backend> {
      return std::make_unique<TorchBackend>(*held, spaces, config, purpose);
    });
  };
}

}  // namespace peephole::python
