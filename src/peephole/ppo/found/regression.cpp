#include "peephole/ppo/found/regression.h"

#include <cmath>

namespace peephole::found {

void Regression::fit(Matrix<const float> columns, std::span<const float> weights) {
  // Well above the rounding of a Gram matrix that is summed in f32.
  constexpr double kRidge = 1e-4;
  const std::size_t size = columns.columns();
  columns_ = columns;
  weighted_.reshape(columns.rows(), size);
  for (std::size_t row = 0; row < columns.rows(); ++row) {
    std::ranges::transform(columns[row], weighted_[row].begin(),
                           [weight = weights[row]](float value) { return value * weight; });
  }
  gram_.reshape(size, size);
  transposed_(weighted_, columns, gram_);
  factor_.reshape(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::span<double> row = factor_[i];
    for (std::size_t j = 0; j <= i; ++j) {
      const std::span<const double> other = factor_[j];
      double rest = gram_[i][j];
      for (std::size_t k = 0; k < j; ++k) rest -= row[k] * other[k];
      row[j] =
          j < i ? rest / other[j] : std::sqrt(std::max(rest, 0.0) + (kRidge * gram_[i][i]) + 1e-30);
    }
  }
}

void Regression::residualize(Matrix<float> values) { project(weighted_, columns_, values); }

void Regression::orthogonalize(Matrix<float> weighted_values) {
  project(columns_, weighted_, weighted_values);
}

void Regression::project(Matrix<const float> before, Matrix<const float> after,
                         Matrix<float> values) {
  const std::size_t size = before.columns();
  coefficients_.reshape(size, values.columns());
  transposed_(before, values, coefficients_);
  std::vector<double> solved(size);
  for (std::size_t column = 0; column < values.columns(); ++column) {
    for (std::size_t i = 0; i < size; ++i) {
      const std::span<const double> row = factor_[i];
      double rest = coefficients_[i][column];
      for (std::size_t k = 0; k < i; ++k) rest -= row[k] * solved[k];
      solved[i] = rest / row[i];
    }
    for (std::size_t i = size; i-- > 0;) {
      const std::span<const double> row = factor_[i];
      solved[i] /= row[i];
      for (std::size_t k = 0; k < i; ++k) solved[k] -= row[k] * solved[i];
      coefficients_[i][column] = static_cast<float>(-solved[i]);
    }
  }
  add_(after, coefficients_, values);
}

}  // namespace peephole::found
