#include "peephole/nn/cores/gated_core.h"

#include <cmath>
#include <optional>

namespace peephole::nn {
namespace {

/// A gate with bias log(s - 1) keeps a value for about s steps. Spreading s gives gradients a way
/// across long gaps from the first update on (Tallec and Ollivier's chrono initialisation).
Initializer spread_timescales(double timescale, const Gates& gates) {
  return [timescale, gates](Matrix<float> bias, Random& random) {
    const Matrix<float> by_gate(bias.values(), gates.count, bias.columns() / gates.count);
    for (std::size_t unit = 0; unit < by_gate.columns(); ++unit) {
      gates.start_biases(by_gate, unit,
                         static_cast<float>(std::log(random.uniform(1, timescale - 1))));
    }
  };
}

class GatedCore final : public Core {
 public:
  GatedCore(Layout& layout, const Shape& shape, const Gates& gates)
      : shape_(shape),
        type_(gates),
        attention_(shape.attention),
        from_input_(layout, shape.name + ".input_weight", shape.inputs, gates.count * shape.width,
                    1, shape.precision),
        from_hidden_(layout, shape.name + ".hidden_weight", shape.width, gates.count * shape.width,
                     1, shape.precision),
        bias_(layout.add(shape.name + ".bias", 1, gates.count * shape.width,
                         spread_timescales(shape.timescale, gates))) {}

  [[nodiscard]] std::size_t state_width() const override { return shape_.width + cell_width(); }

  void read_map(Convolutions* map) override {
    if (map == nullptr) map_.reset();
    if (map != nullptr && !map_) map_.emplace(*map, shape_.precision);
  }

  Matrix<const float> forward(const Weights& weights, Matrix<const float> input,
                              std::span<const std::uint8_t> starts, Matrix<float> state) override;
  Matrix<float> backward(const Weights& weights, Matrix<const float> output_gradient,
                         std::span<float> gradients, InputGradient wanted) override;

 private:
  [[nodiscard]] std::size_t cell_width() const { return type_.has_cell_state ? shape_.width : 0; }
  [[nodiscard]] GateStep step_at(std::size_t first_row);

  Shape shape_;
  Gates type_;
  Attention* attention_;
  Linear from_input_, from_hidden_;
  Slot bias_;
  std::optional<MapGemm> map_;

  std::size_t sequences_ = 0;
  Matrix<const float> input_;
  Table<float> gates_, saved_, output_, recurrent_product_;
  /// These three have one step more than the input.
  Table<float> hidden_, cell_;
  Buffer<std::uint8_t> starts_;
  Table<float> hidden_gradient_, carry_, recurrent_gradient_, input_gradient_;
};

GateStep GatedCore::step_at(std::size_t first_row) {
  return {gates_.view().slice_rows(first_row, sequences_),
          saved_.view().slice_rows(first_row, sequences_),
          hidden_.view().slice_rows(first_row, sequences_),
          cell_.view().slice_rows(first_row, sequences_),
          std::span(starts_).subspan(first_row + sequences_, sequences_)};
}

Matrix<const float> GatedCore::forward(const Weights& weights, Matrix<const float> input,
                                       std::span<const std::uint8_t> starts, Matrix<float> state) {
  const std::size_t rows = input.rows();
  const std::size_t width = shape_.width;
  input_ = input;
  sequences_ = state.rows();
  gates_.reshape(rows, bias_.columns);
  saved_.reshape(rows, width);
  output_.reshape(rows, width);
  recurrent_product_.reshape(sequences_, bias_.columns);
  hidden_.reshape(rows + sequences_, width);
  cell_.reshape(rows + sequences_, cell_width());
  starts_.assign(rows + sequences_, 0);
  std::ranges::copy(starts, starts_.begin());

  for (std::size_t sequence = 0; sequence < sequences_; ++sequence) {
    if (starts[sequence] != 0) std::ranges::fill(state[sequence], 0.0F);
  }
  const Matrix<float> hidden_state = state.slice_columns(0, width);
  const Matrix<float> cell_state = state.slice_columns(width, cell_width());
  copy_rows(hidden_state, hidden_.view().slice_rows(0, sequences_));
  copy_rows(cell_state, cell_.view().slice_rows(0, sequences_));

  if (map_) {
    map_->forward(from_input_.slot().matrix(weights.values()), input, gates_);
  } else if (attention_ == nullptr) {
    from_input_.forward(weights, input, gates_);
  }
  for (std::size_t first = 0; first < rows; first += sequences_) {
    const GateStep step = step_at(first);
    if (attention_ != nullptr) {
      attention_->read(weights, first, step.hidden);
      from_input_.forward(weights, input.slice_rows(first, sequences_), step.gates);
    }
    from_hidden_.forward(weights, step.hidden, recurrent_product_);
    type_.forward(step, recurrent_product_, bias_.values(weights.values()),
                  {output_.view().slice_rows(first, sequences_),
                   hidden_.view().slice_rows(first + sequences_, sequences_),
                   cell_.view().slice_rows(first + sequences_, sequences_)});
  }

  copy_rows(hidden_.view().slice_rows(rows, sequences_), hidden_state);
  copy_rows(cell_.view().slice_rows(rows, sequences_), cell_state);
  return output_;
}

Matrix<float> GatedCore::backward(const Weights& weights, Matrix<const float> output_gradient,
                                  std::span<float> gradients, InputGradient wanted) {
  const std::size_t rows = input_.rows();
  for (Table<float>* from_the_future : {&hidden_gradient_, &carry_}) {
    from_the_future->reshape(sequences_, shape_.width);
    std::ranges::fill(from_the_future->values(), 0.0F);
  }
  std::ranges::fill(bias_.values(gradients), 0.0F);
  if (type_.has_recurrent_gradient) recurrent_gradient_.reshape(rows, bias_.columns);
  const Matrix<float> recurrent = type_.has_recurrent_gradient ? recurrent_gradient_ : gates_;

  if (attention_ != nullptr || wanted == InputGradient::kCompute)
    input_gradient_.reshape(rows, input_.columns());
  if (attention_ != nullptr) attention_->begin_backward(gradients);

  for (std::size_t first = rows; first > 0;) {
    first -= sequences_;
    const Matrix<float> own = recurrent.slice_rows(first, sequences_);
    type_.backward(step_at(first), {output_gradient.slice_rows(first, sequences_), hidden_gradient_,
                                    carry_, own, bias_.values(gradients)});
    if (first > 0) from_hidden_.input_gradient(weights, own, hidden_gradient_);
    if (attention_ == nullptr) continue;
    const Matrix<float> read = input_gradient_.view().slice_rows(first, sequences_);
    from_input_.input_gradient(weights, gates_.view().slice_rows(first, sequences_), read);
    attention_->read_backward(weights, first, read, hidden_gradient_, gradients);
  }

  const Matrix<const float> hidden = hidden_.view().slice_rows(0, rows);
  from_hidden_.weight_gradient(hidden, recurrent, gradients);
  if (map_) {
    const Slot& slot = from_input_.slot();
    map_->backward(slot.matrix(weights.values()), input_, gates_, slot.matrix(gradients));
    return {};
  }
  from_input_.weight_gradient(input_, gates_, gradients);
  if (attention_ != nullptr) {
    attention_->end_backward(weights, hidden, gradients);
  } else if (wanted == InputGradient::kCompute) {
    from_input_.input_gradient(weights, gates_, input_gradient_);
  }
  return input_gradient_;
}

}  // namespace

std::unique_ptr<Core> make_gated_core(Layout& layout, const Core::Shape& shape,
                                      const Gates& gates) {
  return std::make_unique<GatedCore>(layout, shape, gates);
}

}  // namespace peephole::nn
