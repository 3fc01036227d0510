#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"
#include "peephole/nn/kernels/gemm.h"

namespace peephole::found {

/// Weighted least squares on fixed columns, with a small ridge so that they may be collinear.
class Regression {
 public:
  /// `columns` must outlive the calls below.
  void fit(Matrix<const float> columns, std::span<const float> weights);
  /// Takes from each column of `values` its best prediction.
  void residualize(Matrix<float> values);
  /// The same for values that already hold their rows' weights as a factor. They end up
  /// orthogonal to the columns.
  void orthogonalize(Matrix<float> weighted_values);

 private:
  /// Adds to `values` the negated `after` x inverse(Gram) x transposed `before` x `values`.
  void project(Matrix<const float> before, Matrix<const float> after, Matrix<float> values);

  Matrix<const float> columns_;
  Table<float> weighted_, gram_, coefficients_;
  /// The Gram matrix's Cholesky factor.
  Table<double> factor_;
  nn::Gemm transposed_{nn::Gemm::Form::kLeftTransposed, nn::Precision::kF32};
  nn::Gemm add_{nn::Gemm::Form::kPlain, nn::Precision::kF32, /*adds=*/true};
};

}  // namespace peephole::found
