#include <utility>

#include "peephole/nn/cores/core.h"
#include "peephole/policy/selector.h"
#include "peephole/policy/trunk.h"

namespace peephole {
namespace {

using nn::InputGradient;

/// The first core reads attention's outputs, then the selector's, then the previous action and
/// reward, then the pieces of the past. The output is the last core's, then the branch's, then
/// those pieces again. The state is each core's in turn.
class RecurrentTrunk final : public Trunk {
 public:
  RecurrentTrunk(nn::Layout& layout, Encoder& encoder, const NetworkConfig& config,
                 const std::string& prefix)
      : encoder_(&encoder),
        selector_(make_selector(layout, encoder, config, prefix)),
        attention_(selector_->attention()),
        attended_(attention_ != nullptr ? attention_->outputs() : 0),
        slots_(config.spec.input.slots),
        shares_map_(config.share_patches && encoder.map_width() > 0 &&
                    config.spec.selector->type == "all"),
        width_(attended_ + selector_->outputs() + encoder.feedback_width() + slots_) {
    const std::size_t reader = layout.entries().size();
    for (const Block& block : config.spec.cores) add_core(layout, block, config.precision, prefix);
    layout.set_spare_rows(reader, slots_);
    if (!config.spec.branch) return;
    branch_.emplace(prefix + "branch", encoder.width() - encoder.map_width(), config.precision,
                    encoder.cnn());
    add_layers(*branch_, layout, *config.spec.branch);
  }

  [[nodiscard]] std::size_t outputs() const override {
    return width_ + (branch_ ? branch_->outputs() : 0) + slots_;
  }
  [[nodiscard]] std::size_t state_width() const override { return state_width_; }
  [[nodiscard]] double extra_bytes_per_row() const override {
    return attention_ != nullptr ? attention_->bytes_per_image() : 0;
  }

  [[nodiscard]] Matrix<const float> attention() const override {
    return attention_ != nullptr ? attention_->weights() : Matrix<const float>();
  }

  Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features,
                              const Inputs& inputs, Matrix<float> state) override {
    Matrix<const float> pieces = inputs.pieces;
    if (ablates() && !pieces.empty()) {
      overwrite_ablated(without_gaps(pieces, allowed_pieces_),
                        features.columns() + encoder_->feedback_width());
      pieces = allowed_pieces_;
    }
    Matrix<const float> selected = select(weights, features, inputs);
    cores_.front()->read_map(shares() ? encoder_->cnn() : nullptr);
    if (const std::size_t map = encoder_->map_width(); shares())
      selected = without_gaps(selected.slice_columns(map, selected.columns() - map), beside_map_);
    Matrix<const float> memory = join_columns(selected, pieces, with_pieces_);
    std::size_t first = 0;
    for (const auto& core : cores_) {
      memory = core->forward(weights, memory, inputs.starts,
                             state.slice_columns(first, core->state_width()));
      first += core->state_width();
    }
    if (!branch_) return join_columns(memory, pieces, summary_);
    if (const std::size_t map = encoder_->map_width(); map > 0) {
      features = without_gaps(features.slice_columns(map, features.columns() - map), values_);
    }
    return join_columns(join_columns(memory, branch_->forward(weights, features), output_), pieces,
                        summary_);
  }

  void backward(const nn::Weights& weights, Matrix<float> output_gradient,
                std::span<float> gradients) override {
    if (branch_) {
      const Matrix<float> own = output_gradient.slice_columns(width_, branch_->outputs());
      branch_->backward(weights, without_gaps(own, branch_gradient_), gradients,
                        InputGradient::kSkip);
    }
    Matrix<float> gradient = output_gradient.slice_columns(0, width_);
    const bool through_selector = selector_->learns() && !shares();
    for (std::size_t layer = cores_.size(); layer-- > 0;) {
      const bool wanted = layer > 0 || through_selector;
      gradient = cores_[layer]->backward(weights, gradient, gradients,
                                         wanted ? InputGradient::kCompute : InputGradient::kSkip);
    }
    if (through_selector) {
      selector_->backward(weights, gradient.slice_columns(attended_, selector_->outputs()),
                          gradients);
    }
  }

 private:
  [[nodiscard]] bool shares() const { return shares_map_ && !ablates(); }

  void add_core(nn::Layout& layout, const Block& block, nn::Precision precision,
                const std::string& prefix) {
    std::map<std::string, decltype(nn::CoreType::make)> makers;
    for (const auto& [name, make] : nn::core_types()) makers[name] = make;
    const nn::Core::Shape shape{
        .name = prefix + (cores_.empty() ? "cell" : fmt::format("cell.{}", cores_.size())),
        .inputs = width_,
        .width = block.parameters.size("width"),
        .timescale = block.parameters.real("timescale"),
        .precision = precision,
        .attention = cores_.empty() ? attention_ : nullptr};
    cores_.push_back(native_code(makers, block)(layout, shape));
    width_ = shape.width;
    state_width_ += cores_.back()->state_width();
  }

  /// The first core's input, in which attention's columns are still to be written.
  Matrix<const float> select(const nn::Weights& weights, Matrix<const float> features,
                             const Inputs& inputs) {
    if (ablates()) overwrite_ablated(without_gaps(features, allowed_), 0);
    const Matrix<const float> selected =
        selector_->forward(weights, ablates() ? std::as_const(allowed_).view() : features);
    const std::size_t feedback = encoder_->feedback_width();
    if (attended_ + feedback == 0) return selected;
    core_input_.reshape(features.rows(), attended_ + selected.columns() + feedback);
    const Matrix<float> all = core_input_;
    if (attention_ != nullptr) attention_->begin(weights, all.slice_columns(0, attended_));
    copy_rows(selected, all.slice_columns(attended_, selected.columns()));
    const Matrix<float> fed_back = all.slice_columns(attended_ + selected.columns(), feedback);
    encoder_->encode_feedback(inputs, fed_back);
    overwrite_ablated(fed_back, features.columns());
    return all;
  }

  Encoder* encoder_;
  std::unique_ptr<Selector> selector_;
  nn::Attention* attention_;
  std::size_t attended_;
  std::size_t slots_;
  /// Whether the first core can take the map from the CNN itself, each distinct vector once.
  bool shares_map_;
  /// Of the last core's output.
  std::size_t width_;
  std::size_t state_width_ = 0;
  std::vector<std::unique_ptr<nn::Core>> cores_;
  std::optional<nn::Mlp> branch_;
  Table<float> allowed_, core_input_, values_, output_, branch_gradient_;
  Table<float> allowed_pieces_, beside_map_, with_pieces_, summary_;
};

}  // namespace

std::unique_ptr<Trunk> make_recurrent_trunk(nn::Layout& layout, Encoder& encoder,
                                            const NetworkConfig& config,
                                            const std::string& prefix) {
  return std::make_unique<RecurrentTrunk>(layout, encoder, config, prefix);
}

}  // namespace peephole
