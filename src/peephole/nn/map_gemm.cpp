#include "peephole/nn/map_gemm.h"

namespace peephole::nn {

MapGemm::Gemms& MapGemm::collect(std::size_t position) {
  const Matrix<const std::uint32_t> numbers = map_->numbers();
  hints_.resize(std::max(hints_.size(), map_->vectors().rows()));
  places_.resize(numbers.rows());
  distinct_.clear();
  for (std::size_t image = 0; image < numbers.rows(); ++image) {
    const std::uint32_t number = numbers[image][position];
    std::uint32_t& place = hints_[number];
    if (place >= distinct_.size() || distinct_[place] != number) {
      place = static_cast<std::uint32_t>(distinct_.size());
      distinct_.push_back(number);
    }
    places_[image] = place;
  }
  const std::size_t step = std::max<std::size_t>(numbers.rows() / 32, 1);
  const std::size_t steps = (distinct_.size() + step - 1) / step;
  vectors_.reshape(steps * step, map_->channels());
  gather(map_->vectors(), rows_in_map(), vectors_);
  std::ranges::fill(vectors_.values().subspan(distinct_.size() * map_->channels()), 0.0F);
  while (products_.size() < steps) products_.emplace_back(precision_);
  return products_[steps - 1];
}

void MapGemm::forward(Matrix<const float> weights, Matrix<const float> values,
                      Matrix<float> output) {
  const std::size_t channels = map_->channels();
  const std::size_t positions = map_->window().positions();
  if (values.empty()) {
    std::ranges::fill(output.values(), 0.0F);
  } else {
    rest_.forward(values, weights.slice_rows(positions * channels, values.columns()), output);
  }
  for (std::size_t position = 0; position < positions; ++position) {
    Gemms& products = collect(position);
    results_.reshape(vectors_.rows(), output.columns());
    products.forward(vectors_, weights.slice_rows(position * channels, channels), results_);
    gather_add(results_, rows_of_images(), output);
  }
}

void MapGemm::backward(Matrix<const float> weights, Matrix<const float> values,
                       Matrix<const float> output_gradient, Matrix<float> weight_gradient) {
  const std::size_t channels = map_->channels();
  const std::size_t positions = map_->window().positions();
  if (!values.empty()) {
    rest_.to_weights(values, output_gradient,
                     weight_gradient.slice_rows(positions * channels, values.columns()));
  }
  const std::size_t read = (positions * channels) + values.columns();
  std::ranges::fill(weight_gradient.values().subspan(read * weight_gradient.columns()), 0.0F);
  for (std::size_t position = 0; position < positions; ++position) {
    Gemms& products = collect(position);
    results_.reshape(vectors_.rows(), output_gradient.columns());
    std::ranges::fill(results_.values(), 0.0F);
    scatter_add(output_gradient, rows_of_images(), results_);
    products.to_weights(vectors_, results_,
                        weight_gradient.slice_rows(position * channels, channels));
    products.to_input(results_, weights.slice_rows(position * channels, channels), vectors_);
    scatter_add(vectors_, rows_in_map(), map_->gradient());
  }
}

}  // namespace peephole::nn
