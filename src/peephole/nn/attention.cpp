#include "peephole/nn/attention.h"

#include <cmath>
#include <numeric>

#include "peephole/core/error.h"

namespace peephole::nn {
namespace {

float centred(std::size_t index, std::size_t count) {
  return count < 2 ? 0 : (2 * static_cast<float>(index) / static_cast<float>(count - 1)) - 1;
}

void clear(Table<float>& table, std::size_t rows, std::size_t columns) {
  table.reshape(rows, columns);
  std::ranges::fill(table.values(), 0.0F);
}

}  // namespace

Position position_named(std::string_view name) {
  const auto* found = std::ranges::find(kPositionNames, name);
  if (found == kPositionNames.end()) fail("attention has no position \"{}\"", name);
  return static_cast<Position>(found - kPositionNames.begin());
}

Attention::Attention(Layout& layout, const std::string& name, Convolutions& map, const Shape& shape,
                     Precision precision)
    : map_(&map),
      shape_(shape),
      to_keys_(layout, name + ".key_weight", map.channels(), shape.units, 1, precision,
               Linear::Gradient::kAdded),
      to_query_(layout, name + ".query_weight", shape.memory, shape.units, 1, precision),
      bias_(layout.add(name + ".bias", 1, shape.units, constant(0))),
      heads_(layout.add(name + ".heads", shape.heads, shape.units,
                        scaled_normal(std::sqrt(static_cast<double>(shape.heads) /
                                                static_cast<double>(shape.units))))),
      coordinates_(2, map.window().positions()) {
  const Window& window = map.window();
  const float reach = shape.position == Position::kMoments ? kReach : 1;
  for (std::size_t position = 0; position < window.positions(); ++position) {
    coordinates_[0][position] = reach * centred(position / window.width, window.height);
    coordinates_[1][position] = reach * centred(position % window.width, window.width);
  }
}

std::size_t Attention::position_width() const {
  if (shape_.position == Position::kWeights) return coordinates_.columns();
  if (shape_.position == Position::kMoments) return coordinates_.rows() * map_->channels();
  return shape_.position == Position::kCode ? coordinates_.rows() : 0;
}

double Attention::bytes_per_image() const {
  return static_cast<double>(sizeof(float) * coordinates_.columns() *
                             ((2 * shape_.units) + shape_.heads));
}

Glance Attention::glance_at(const Weights& weights, std::size_t row) {
  return {keys_,
          map_->vectors(),
          map_->numbers()[row],
          queries_[row],
          heads_.matrix(weights.values()),
          scratch_};
}

template <typename T>
std::pair<Matrix<T>, Matrix<T>> Attention::parts_of(std::span<T> row) const {
  const std::size_t sums = shape_.heads * map_->channels();
  return {{row.first(sums), shape_.heads, map_->channels()},
          {row.subspan(sums), shape_.heads, position_width()}};
}

Matrix<float> Attention::weights_at(std::size_t row) {
  return {weights_[row], shape_.heads, coordinates_.columns()};
}

void Attention::begin(const Weights& weights, Matrix<float> output) {
  output_ = output;
  queries_.reshape(output.rows(), shape_.units);
  weights_.reshape(output.rows(), shape_.heads * coordinates_.columns());
  scratch_.resize(shape_.units);
  keys_.reshape(map_->vectors().rows(), shape_.units);
  for (std::size_t first = 0; first < keys_.rows(); first += map_->block()) {
    to_keys_.forward(weights, map_->vectors().slice_rows(first, map_->block()),
                     keys_.view().slice_rows(first, map_->block()));
  }
}

void Attention::read(const Weights& weights, std::size_t first_row, Matrix<const float> hidden) {
  const Matrix<float> queries = queries_.view().slice_rows(first_row, hidden.rows());
  to_query_.forward(weights, hidden, queries);
  activate(Activation::kIdentity, bias_.values(weights.values()), queries);
  for (std::size_t row = first_row; row < first_row + hidden.rows(); ++row) {
    const auto [sums, places] = parts_of(output_[row]);
    const Matrix<float> attention = weights_at(row);
    const Glance glance = glance_at(weights, row);
    attend(glance, attention, sums);
    if (shape_.position == Position::kMoments)
      take_moments(glance, coordinates_, attention, places);
    if (shape_.position == Position::kWeights) copy_rows(attention, places);
    for (std::size_t head = 0; shape_.position == Position::kCode && head < shape_.heads; ++head) {
      for (std::size_t axis = 0; axis < coordinates_.rows(); ++axis) {
        places[head][axis] = std::inner_product(attention[head].begin(), attention[head].end(),
                                                coordinates_[axis].begin(), 0.0F);
      }
    }
  }
}

void Attention::begin_backward(std::span<float> gradients) {
  clear(key_gradient_, keys_.rows(), shape_.units);
  clear(query_gradient_, queries_.rows(), shape_.units);
  std::ranges::fill(heads_.values(gradients), 0.0F);
}

void Attention::read_backward(const Weights& weights, std::size_t first_row,
                              Matrix<const float> output_gradient, Matrix<float> hidden_gradient,
                              std::span<float> gradients) {
  const std::size_t count = output_gradient.rows();
  for (std::size_t row = first_row; row < first_row + count; ++row) {
    const auto [sums, places] = parts_of(output_gradient[row - first_row].first(outputs()));
    clear(weight_gradient_, shape_.heads, coordinates_.columns());
    if (shape_.position == Position::kWeights) copy_rows(places, weight_gradient_);
    for (std::size_t head = 0; shape_.position == Position::kCode && head < shape_.heads; ++head) {
      for (std::size_t i = 0; i < coordinates_.columns(); ++i) {
        weight_gradient_[head][i] =
            (places[head][0] * coordinates_[0][i]) + (places[head][1] * coordinates_[1][i]);
      }
    }
    const Glance glance = glance_at(weights, row);
    if (shape_.position == Position::kMoments) {
      moments_backward(glance, coordinates_, weights_at(row), places, weight_gradient_,
                       map_->gradient());
    }
    attend_backward(glance, weights_at(row),
                    {sums, weight_gradient_, key_gradient_, map_->gradient(), query_gradient_[row],
                     heads_.matrix(gradients)});
  }
  passed_back_.reshape(count, shape_.memory);
  to_query_.input_gradient(weights, query_gradient_.view().slice_rows(first_row, count),
                           passed_back_);
  add(passed_back_.values(), hidden_gradient.values());
}

void Attention::end_backward(const Weights& weights, Matrix<const float> hidden,
                             std::span<float> gradients) {
  activate_backward(Activation::kIdentity, queries_, query_gradient_, bias_.values(gradients));
  to_query_.weight_gradient(hidden, query_gradient_, gradients);
  const std::size_t block = map_->block();
  to_keys_.clear_gradient(gradients);
  passed_back_.reshape(block, map_->channels());
  for (std::size_t first = 0; first < keys_.rows(); first += block) {
    const Matrix<const float> gradient = key_gradient_.view().slice_rows(first, block);
    to_keys_.weight_gradient(map_->vectors().slice_rows(first, block), gradient, gradients);
    to_keys_.input_gradient(weights, gradient, passed_back_);
    add(passed_back_.values(), map_->gradient().slice_rows(first, block).values());
  }
}

}  // namespace peephole::nn
