#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/nn/convolutions.h"

namespace peephole::nn {

/// The product of a CNN's flattened last map, and any further values, with a weight matrix.
///
/// It is a sum over positions, and at each position the images of a batch show only a few
/// different vectors. So each of those is multiplied once by that position's rows of the matrix.
class MapGemm {
 public:
  /// `map` must outlive it.
  MapGemm(Convolutions& map, Precision precision)
      : map_(&map), precision_(precision), rest_(precision) {}

  void forward(Matrix<const float> weights, Matrix<const float> values, Matrix<float> output);
  /// Overwrites `weight_gradient`, and adds to the map's gradient.
  void backward(Matrix<const float> weights, Matrix<const float> values,
                Matrix<const float> output_gradient, Matrix<float> weight_gradient);

 private:
  /// The three products for one number of rows.
  struct Gemms {
    explicit Gemms(Precision precision)
        : forward(Gemm::Form::kPlain, precision),
          to_input(Gemm::Form::kRightTransposed, precision),
          to_weights(Gemm::Form::kLeftTransposed, precision) {}
    Gemm forward, to_input, to_weights;
  };

  /// Gathers the distinct vectors at a position into `vectors_`, and returns the products for them.
  Gemms& collect(std::size_t position);
  /// For each image, the row of `vectors_` that it has there.
  [[nodiscard]] Matrix<const std::uint32_t> rows_of_images() const {
    return {places_, places_.size(), 1};
  }
  /// For each row of `vectors_`, its row among the map's.
  [[nodiscard]] Matrix<const std::uint32_t> rows_in_map() const {
    return {distinct_, distinct_.size(), 1};
  }

  Convolutions* map_;
  Precision precision_;
  /// By the number of rows, which is rounded up so that few need planning.
  std::vector<Gemms> products_;
  Gemms rest_;
  std::vector<std::uint32_t> distinct_, places_;
  /// For each of the map's vectors, its place in `distinct_` if that place holds it.
  std::vector<std::uint32_t> hints_;
  Table<float> vectors_, results_;
};

}  // namespace peephole::nn
