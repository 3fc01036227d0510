#include "peephole/nn/mlp.h"
#include "peephole/policy/trunk.h"

namespace peephole {
namespace {

/// The state is the frames before the present one, oldest first. So a rollout stores each
/// observation once, and the stack is rebuilt along each sequence. Images are not in it: they are
/// stacked before the CNN.
class StackTrunk final : public Trunk {
 public:
  StackTrunk(nn::Layout& layout, Encoder& encoder, const NetworkConfig& config,
             const std::string& prefix)
      : encoder_(&encoder),
        frame_(encoder.width() + encoder.feedback_width()),
        history_((config.spec.input.frames - 1) * frame_),
        branch_(prefix + "branch", history_ + frame_, config.precision, encoder.cnn()) {
    add_layers(branch_, layout, config.spec.branch.value());
  }

  [[nodiscard]] std::size_t outputs() const override { return branch_.outputs(); }
  [[nodiscard]] std::size_t state_width() const override { return history_; }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features,
                              const Inputs& inputs, Matrix<float> state) override {
    if (history_ + frame_ == features.columns()) return branch_.forward(weights, features);
    const std::size_t rows = features.rows();
    const std::size_t sequences = state.rows();
    stacks_.reshape(rows, history_ + frame_);
    const Matrix<float> present = stacks_.view().slice_columns(history_, frame_);
    copy_rows(features, present.slice_columns(0, features.columns()));
    encoder_->encode_feedback(
        inputs, present.slice_columns(features.columns(), encoder_->feedback_width()));

    const Matrix<float> newest = stacks_.view().slice_columns(frame_, history_);
    for (std::size_t row = 0; row < rows; ++row) {
      if (inputs.starts[row] != 0) {
        std::ranges::fill(stacks_[row].first(history_), 0.0F);
      } else {
        std::ranges::copy(row < sequences ? state[row] : newest[row - sequences],
                          stacks_[row].begin());
      }
    }
    // The present observation is no memory, but the action and reward beside it are.
    overwrite_ablated(present.slice_columns(features.columns(), encoder_->feedback_width()),
                      features.columns());
    copy_rows(newest.slice_rows(rows - sequences, sequences), state);
    if (history_ > 0) overwrite_ablated(state.slice_columns(history_ - frame_, frame_), 0);
    return branch_.forward(weights, stacks_);
  }

  void backward(const nn::Weights& weights, Matrix<float> output_gradient,
                std::span<float> gradients) override {
    branch_.backward(weights, output_gradient, gradients, nn::InputGradient::kSkip);
  }

 private:
  const Encoder* encoder_;
  std::size_t frame_;
  std::size_t history_;
  nn::Mlp branch_;
  Table<float> stacks_;
};

}  // namespace

std::unique_ptr<Trunk> make_stack_trunk(nn::Layout& layout, Encoder& encoder,
                                        const NetworkConfig& config, const std::string& prefix) {
  return std::make_unique<StackTrunk>(layout, encoder, config, prefix);
}

}  // namespace peephole
