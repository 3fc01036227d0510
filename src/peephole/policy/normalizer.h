#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/core/matrix.h"
#include "peephole/core/tensor_file.h"

namespace peephole {

/// The mean and variance of each column over all the rows that it has been given. Before the
/// first they are 0 and 1.
class Normalizer {
 public:
  /// Standardised values are clipped to this, either side of 0.
  static constexpr float kLimit = 10;

  explicit Normalizer(std::size_t width);

  /// Counts the rows whose flag in `counted` is set.
  void update(Matrix<const float> rows, std::span<const std::uint8_t> counted);

  [[nodiscard]] std::span<const float> means() const { return rounded_means_; }
  /// 1 over the standard deviations.
  [[nodiscard]] std::span<const float> scales() const { return scales_; }

  void save(TensorFile& file, const std::string& name) const;
  void restore(const TensorFile& file, const std::string& name);

 private:
  void derive();

  double count_ = 0;
  std::vector<double> means_, variances_;
  std::vector<double> sums_, square_sums_;
  std::vector<float> rounded_means_, scales_;
};

}  // namespace peephole
