#include "peephole/nn/recurrent.h"

#include <cmath>

namespace peephole::nn {
namespace {

std::size_t gate_columns(const Recurrent::Shape& shape) {
  return shape.width * (shape.cell == Cell::kLstm ? 4 : 3);
}

/// A gate with bias log(s - 1) keeps a value for about s steps. Spreading s gives gradients a way
/// across long gaps from the first update on (Tallec and Ollivier's chrono initialisation).
Initializer spread_timescales(const Recurrent::Shape& shape) {
  return [shape](Matrix<float> bias, Random& random) {
    for (std::size_t unit = 0; unit < shape.width; ++unit) {
      const auto keeping = static_cast<float>(std::log(random.uniform(1, shape.timescale - 1)));
      bias[0][shape.width + unit] = keeping;
      if (shape.cell == Cell::kLstm) bias[0][unit] = -keeping;
    }
  };
}

}  // namespace

Recurrent::Recurrent(Layout& layout, const std::string& name, const Shape& shape,
                     Precision precision, Attention* attention)
    : shape_(shape),
      attention_(attention),
      from_input_(layout, name + ".input_weight", shape.inputs, gate_columns(shape), 1, precision),
      from_hidden_(layout, name + ".hidden_weight", shape.width, gate_columns(shape), 1, precision),
      bias_(layout.add(name + ".bias", 1, gate_columns(shape), spread_timescales(shape))) {}

GateStep Recurrent::step_at(std::size_t first_row) {
  return {gates_.view().slice_rows(first_row, sequences_),
          saved_.view().slice_rows(first_row, sequences_),
          hidden_.view().slice_rows(first_row, sequences_),
          cell_.view().slice_rows(first_row, sequences_),
          std::span(starts_).subspan(first_row + sequences_, sequences_)};
}

Matrix<const float> Recurrent::forward(const Weights& weights, Matrix<const float> input,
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

  if (attention_ == nullptr) from_input_.forward(weights, input, gates_);
  for (std::size_t first = 0; first < rows; first += sequences_) {
    const GateStep step = step_at(first);
    if (attention_ != nullptr) {
      attention_->read(weights, first, step.hidden);
      from_input_.forward(weights, input.slice_rows(first, sequences_), step.gates);
    }
    from_hidden_.forward(weights, step.hidden, recurrent_product_);
    gates_forward(shape_.cell, step, recurrent_product_, bias_.values(weights.values()),
                  {output_.view().slice_rows(first, sequences_),
                   hidden_.view().slice_rows(first + sequences_, sequences_),
                   cell_.view().slice_rows(first + sequences_, sequences_)});
  }

  copy_rows(hidden_.view().slice_rows(rows, sequences_), hidden_state);
  copy_rows(cell_.view().slice_rows(rows, sequences_), cell_state);
  return output_;
}

Matrix<float> Recurrent::backward(const Weights& weights, Matrix<const float> output_gradient,
                                  std::span<float> gradients, InputGradient wanted) {
  const std::size_t rows = input_.rows();
  for (Table<float>* from_the_future : {&hidden_gradient_, &carry_}) {
    from_the_future->reshape(sequences_, shape_.width);
    std::ranges::fill(from_the_future->values(), 0.0F);
  }
  std::ranges::fill(bias_.values(gradients), 0.0F);
  if (shape_.cell == Cell::kGru) recurrent_gradient_.reshape(rows, bias_.columns);
  const Matrix<float> recurrent = shape_.cell == Cell::kGru ? recurrent_gradient_ : gates_;

  if (attention_ != nullptr || wanted == InputGradient::kCompute)
    input_gradient_.reshape(rows, shape_.inputs);
  if (attention_ != nullptr) attention_->begin_backward(gradients);

  for (std::size_t first = rows; first > 0;) {
    first -= sequences_;
    const Matrix<float> own = recurrent.slice_rows(first, sequences_);
    gates_backward(shape_.cell, step_at(first),
                   {output_gradient.slice_rows(first, sequences_), hidden_gradient_, carry_, own,
                    bias_.values(gradients)});
    if (first > 0) from_hidden_.input_gradient(weights, own, hidden_gradient_);
    if (attention_ == nullptr) continue;
    const Matrix<float> read = input_gradient_.view().slice_rows(first, sequences_);
    from_input_.input_gradient(weights, gates_.view().slice_rows(first, sequences_), read);
    attention_->read_backward(weights, first, read, hidden_gradient_, gradients);
  }

  const Matrix<const float> hidden = hidden_.view().slice_rows(0, rows);
  from_hidden_.weight_gradient(hidden, recurrent, gradients);
  from_input_.weight_gradient(input_, gates_, gradients);
  if (attention_ != nullptr) {
    attention_->end_backward(weights, hidden, gradients);
  } else if (wanted == InputGradient::kCompute) {
    from_input_.input_gradient(weights, gates_, input_gradient_);
  }
  return input_gradient_;
}

}  // namespace peephole::nn
