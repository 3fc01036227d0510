#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "peephole/core/matrix.h"
#include "peephole/nn/kernels/elementwise.h"

namespace peephole::nn {

/// A matrix whose rows and columns may each lie any distance apart, so that it transposes for free.
struct Strided {
  const float* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t row_step = 0;
  std::size_t column_step = 1;

  static Strided of(Matrix<const float> matrix) {
    return {matrix.data(), matrix.rows(), matrix.columns(), matrix.stride()};
  }
  [[nodiscard]] Strided transposed() const { return {data, columns, rows, column_step, row_step}; }
  [[nodiscard]] const float* at(std::size_t row, std::size_t column) const {
    return data + (row * row_step) + (column * column_step);
  }
};

/// A layer's bias and activation, which a product can apply while its sums are in registers.
struct Epilogue {
  /// Without one, nothing is done.
  std::span<const float> bias;
  Activation activation = Activation::kIdentity;

  void apply(Matrix<float> values) const {
    if (!bias.empty()) activate(activation, bias, values);
  }
};

/// The f32 product of layers whose weights fit the second-level cache. There oneDNN's cost for each
/// call, and its copies of both factors, take as long as the arithmetic.
class SmallGemm {
 public:
  /// As `Gemm`'s call. Copies of the views would take a tenth of the time of acting on a few rows.
  void operator()(const Strided& left, const Strided& right, const Matrix<float>& result, bool adds,
                  std::optional<std::uint64_t> right_version, const Epilogue& after = {});

 private:
  /// What `packed_` holds.
  struct Contents {
    std::uint64_t version;
    std::size_t rows, columns;
    bool operator==(const Contents&) const = default;
  };

  Buffer<float> packed_;
  std::optional<Contents> contents_;
  Table<float> flipped_;
};

}  // namespace peephole::nn
