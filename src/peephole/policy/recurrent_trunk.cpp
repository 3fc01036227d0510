#include <utility>

#include "peephole/nn/recurrent.h"
#include "peephole/policy/selector.h"
#include "peephole/policy/trunk.h"

namespace peephole {
namespace {

using nn::InputGradient;

std::unique_ptr<nn::Attention> attention_for(nn::Layout& layout, Encoder& encoder,
                                             const NetworkConfig& config) {
  if (config.kind != MemoryKind::kAttention) return nullptr;
  return std::make_unique<nn::Attention>(layout, "attention", *encoder.cnn(), config.attention,
                                         config.precision);
}

/// The cell reads attention's outputs, then the selector's, then the previous action and reward.
/// The output is the cell's, then the feed-forward branch's.
class RecurrentTrunk final : public Trunk {
 public:
  RecurrentTrunk(nn::Layout& layout, Encoder& encoder, const NetworkConfig& config)
      : encoder_(&encoder),
        width_(config.memory),
        has_branch_(config.kind != MemoryKind::kFull),
        attention_(attention_for(layout, encoder, config)),
        attended_(attention_ ? attention_->outputs() : 0),
        selector_(layout, encoder, config),
        cell_(layout, "cell",
              {config.cell, attended_ + selector_.outputs() + encoder.feedback_width(),
               config.memory, config.timescale},
              config.precision, attention_.get()),
        branch_("branch", has_branch_ ? encoder.width() - encoder.map_width() : 0, config.precision,
                has_branch_ ? encoder.cnn() : nullptr) {
    if (!has_branch_) return;
    for (const std::size_t width : config.hidden) branch_.add(layout, width, config.activation);
  }

  [[nodiscard]] std::size_t outputs() const override { return width_ + branch_.outputs(); }
  [[nodiscard]] std::size_t state_width() const override { return cell_.state_width(); }
  [[nodiscard]] double extra_bytes_per_row() const override {
    return attention_ ? attention_->bytes_per_image() : 0;
  }

  [[nodiscard]] Matrix<const float> attention() const override {
    return attention_ ? attention_->weights() : Matrix<const float>();
  }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features,
                              const Inputs& inputs, Matrix<float> state) override {
    if (ablates()) overwrite_ablated(without_gaps(features, allowed_), 0);
    Matrix<const float> read =
        selector_.forward(weights, ablates() ? std::as_const(allowed_).view() : features);
    if (const std::size_t feedback = encoder_->feedback_width(); attended_ + feedback > 0) {
      cell_input_.reshape(features.rows(), attended_ + read.columns() + feedback);
      const Matrix<float> all = cell_input_;
      if (attention_) attention_->begin(weights, all.slice_columns(0, attended_));
      copy_rows(read, all.slice_columns(attended_, read.columns()));
      const Matrix<float> fed_back = all.slice_columns(attended_ + read.columns(), feedback);
      encoder_->encode_feedback(inputs, fed_back);
      overwrite_ablated(fed_back, features.columns());
      read = all;
    }
    const Matrix<const float> memory = cell_.forward(weights, read, inputs.starts, state);
    if (!has_branch_) return memory;
    if (const std::size_t map = encoder_->map_width(); map > 0) {
      features = without_gaps(features.slice_columns(map, features.columns() - map), values_);
    }
    return join_columns(memory, branch_.forward(weights, features), output_);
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
      selector_.backward(weights, read_gradient.slice_columns(attended_, selector_.outputs()),
                         gradients);
    }
  }

 private:
  Encoder* encoder_;
  std::size_t width_;
  bool has_branch_;
  std::unique_ptr<nn::Attention> attention_;
  std::size_t attended_;
  Selector selector_;
  nn::Recurrent cell_;
  nn::Mlp branch_;
  Table<float> allowed_, cell_input_, values_, output_, branch_gradient_;
};

}  // namespace

std::unique_ptr<Trunk> make_recurrent_trunk(nn::Layout& layout, Encoder& encoder,
                                            const NetworkConfig& config) {
  return std::make_unique<RecurrentTrunk>(layout, encoder, config);
}

}  // namespace peephole
