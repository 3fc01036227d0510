#include "torch_backend.h"

#include <algorithm>

#include "network_layout.h"
#include "peephole/core/error.h"
#include "peephole/policy/distribution.h"
#include "peephole/policy/network.h"
#include "peephole/policy/selector.h"
#include "runtime.h"

namespace peephole::python {
namespace {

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

}  // namespace

TorchArray::TorchArray(nb::object tensor)
    : tensor_(share(std::move(tensor))),
      from_numpy_(share(nb::module_::import_("torch").attr("from_numpy"))) {}

void TorchArray::download(std::span<float> to) const {
  call_out(kPyTorch, [&] { (*from_numpy_)(lent(to)).attr("copy_")(*tensor_); });
}

void TorchArray::upload(std::span<const float> from) const {
  call_out(kPyTorch, [&] { tensor_->attr("copy_")((*from_numpy_)(lent(from))); });
}

void TorchArray::load(const nn::Weights& weights) const {
  if (const auto* trained = dynamic_cast<const TorchArray*>(weights.on_device())) {
    if (trained != this) call_out(kPyTorch, [&] { tensor_->attr("copy_")(*trained->tensor_); });
  } else {
    upload(weights.values());
  }
}

TorchBackend::TorchBackend(const nb::object& open, Spaces spaces, NetworkConfig config)
    : encoder_(layout_, spaces, without_images(config)),
      parameter_width_(make_distribution(spaces.action)->parameter_width()),
      slots_(config.spec.input.slots),
      backend_(share(open(config.device, config.encoder, Spaces(spaces)))) {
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
  backend_->attr("build")(std::move(built),
                          nb::make_tuple(encoder_.width(), encoder_.feedback_width(), slots_));
}

Matrix<float> TorchBackend::encode(const nn::Weights& weights, const Normalizer& normalizer,
                                   const Inputs& inputs, std::size_t spare) {
  const std::size_t features = encoder_.width();
  const std::size_t first_piece = features + encoder_.feedback_width();
  const std::size_t kept = first_piece + slots_;
  encoded_.reshape(inputs.starts.size(), kept + 1 + spare);
  std::ranges::fill(encoded_.values(), 0.0F);
  const Matrix<float> all = encoded_;
  copy_rows(encoder_.forward(weights, normalizer, inputs), all.slice_columns(0, features));
  encoder_.encode_feedback(inputs, all.slice_columns(features, encoder_.feedback_width()));
  if (!inputs.pieces.empty())
    copy_rows(inputs.pieces, all.slice_columns(first_piece, inputs.pieces.columns()));
  for (std::size_t row = 0; row < all.rows(); ++row)
    all[row][kept] = inputs.starts[row] == 0 ? 1 : 0;
  return all;
}

/// A transfer costs more than the bytes of a step do, so the floats go together each way.
Backend::Outputs TorchBackend::forward(const nn::Weights& weights, const Normalizer& normalizer,
                                       const Inputs& inputs, Matrix<float> state) {
  const std::size_t rows = inputs.starts.size();
  if (rows != state.rows()) fail("PyTorch acts on one step at a time");
  const Matrix<float> given = encode(weights, normalizer, inputs, state_width_);
  copy_rows(state, given.slice_columns(given.columns() - state_width_, state_width_));
  outputs_.reshape(rows, parameter_width_ + 1 + state_width_);
  call_out(kPyTorch, [&] {
    if (!weights_) weights_.emplace(backend_->attr("allocate_weights")(layout_.size()));
    if (version_ != weights.version()) weights_->load(weights);
    version_ = weights.version();
    const nn::PixelScale scale = normalizer.pixel_scale();
    backend_->attr("act")(lent(given), lent(inputs.pixels),
                          nb::make_tuple(scale.factor, scale.offset), lent(outputs_.view()));
  });
  const Matrix<const float> outputs = outputs_;
  copy_rows(outputs.slice_columns(parameter_width_ + 1, state_width_), state);
  return {without_gaps(outputs.slice_columns(0, parameter_width_), parameters_),
          without_gaps(outputs.slice_columns(parameter_width_, 1), values_).values(),
          {}};
}

void TorchBackend::backward(const nn::Weights& /*weights*/, Matrix<float> /*parameter_gradient*/,
                            std::span<float> /*value_gradient*/, std::span<float> /*gradients*/) {
  fail("PyTorch takes gradients only within its own update");
}

BackendFactory torch_backends(const nb::object& open) {
  if (open.is_none()) return {};
  return [held = share(open)](const Spaces& spaces, const NetworkConfig& config,
                              Backend::Purpose /*purpose*/) {
    return call_out(kPyTorch, [&]() -> std::unique_ptr<Backend> {
      return std::make_unique<TorchBackend>(*held, spaces, config);
    });
  };
}

}  // namespace peephole::python
