#include "peephole/nn/recurrent.h"
#include "peephole/policy/body.h"
#include "peephole/policy/selector.h"

namespace peephole {
namespace {

using nn::InputGradient;

/// The output is the cell's, then the feed-forward branch's.
class RecurrentBody final : public Body {
 public:
  RecurrentBody(nn::Layout& layout, const Encoder& encoder, const NetworkConfig& config)
      : encoder_(&encoder),
        width_(config.memory),
        has_branch_(config.kind != MemoryKind::kFull),
        selector_(layout, encoder, config),
        cell_(layout, "cell",
              {config.cell, selector_.outputs() + encoder.feedback_width(), config.memory,
               config.timescale},
              config.precision),
        branch_("branch", has_branch_ ? encoder.width() : 0, config.precision) {
    if (!has_branch_) return;
    for (const std::size_t width : config.hidden) branch_.add(layout, width, config.activation);
  }

  [[nodiscard]] std::size_t outputs() const override { return width_ + branch_.outputs(); }
  [[nodiscard]] std::size_t state_width() const override { return cell_.state_width(); }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features,
                              const Inputs& inputs, Matrix<float> state) override {
    feedback_.reshape(features.rows(), encoder_->feedback_width());
    encoder_->encode_feedback(inputs, feedback_);
    const Matrix<const float> read =
        join_columns(selector_.forward(weights, features), feedback_, cell_input_);
    const Matrix<const float> memory = cell_.forward(weights, read, inputs.starts, state);
    return has_branch_ ? join_columns(memory, branch_.forward(weights, features), output_) : memory;
  }

  void backward(const nn::Weights& weights, Matrix<float> output_gradient,
                std::span<float> gradients) override {
    if (has_branch_) {
      const Matrix<float> own = output_gradient.slice_columns(width_, branch_.outputs());
      branch_.backward(weights, without_gaps(own, branch_gradient_), gradients,
                       InputGradient::kSkip);
    }
    const Matrix<float> read_gradient =
        cell_.backward(weights, output_gradient.slice_columns(0, width_), gradients,
                       selector_.learns() ? InputGradient::kCompute : InputGradient::kSkip);
    if (selector_.learns()) {
      selector_.backward(read_gradient.slice_columns(0, selector_.outputs()), gradients);
    }
  }

 private:
  const Encoder* encoder_;
  std::size_t width_;
  bool has_branch_;
  Selector selector_;
  nn::Recurrent cell_;
  nn::Perceptron branch_;
  Table<float> feedback_, cell_input_, output_, branch_gradient_;
};

}  // namespace

std::unique_ptr<Body> make_recurrent_body(nn::Layout& layout, const Encoder& encoder,
                                          const NetworkConfig& config) {
  return std::make_unique<RecurrentBody>(layout, encoder, config);
}

}  // namespace peephole
