#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "peephole/audit/inference/tails.h"

namespace peephole::audit {

/// A mean of values that come unit by unit, with its error clustered by unit. That error is never
/// below its value for independent rows.
class ClusteredMean {
 public:
  void add(std::uint32_t unit, double value) {
    if (rows_ == 0) origin_ = value;
    value -= origin_;
    if (rows_ == 0 || unit != unit_) {
      ++units_;
      unit_ = unit;
      own_rows_ = own_total_ = 0;
    }
    // Each square and product of the unit's sums grows by what this row adds to it.
    total_squares_ += value * ((2 * own_total_) + value);
    products_ += own_total_ + (value * (own_rows_ + 1));
    row_squares_ += (2 * own_rows_) + 1;
    ++own_rows_;
    own_total_ += value;
    ++rows_;
    total_ += value;
    squares_ += value * value;
  }

  [[nodiscard]] double value() const { return origin_ + offset(); }
  /// Of the mean.
  [[nodiscard]] double variance() const {
    const double clustered =
        total_squares_ - (2 * offset() * products_) + (offset() * offset() * row_squares_);
    return std::max(independent_variance(),
                    clustered * (freedom() + 1) / freedom() / std::max(rows_ * rows_, 1.0));
  }
  [[nodiscard]] double independent_variance() const {
    return std::max(squares_ - (total_ * offset()), 0.0) / std::max(rows_ * (rows_ - 1), 1.0);
  }
  /// 95%, with `further` added to the variance.
  [[nodiscard]] std::array<double, 2> interval(double further = 0) const {
    const double half = student_quantile(0.025, freedom()) * std::sqrt(variance() + further);
    return {value() - half, value() + half};
  }
  /// Of "the mean is not above 0".
  [[nodiscard]] double p() const {
    return value() > 0 ? student_tail(value() / std::sqrt(variance()), freedom()) : 1;
  }

 private:
  [[nodiscard]] double offset() const { return total_ / std::max(rows_, 1.0); }
  [[nodiscard]] double freedom() const { return std::max(units_ - 1, 1.0); }

  /// The first value, which is taken from all to keep their squares exact.
  double origin_ = 0;
  double rows_ = 0;
  double units_ = 0;
  double total_ = 0;
  double squares_ = 0;
  /// Over units: of their totals squared, their totals x their rows, and their rows squared.
  double total_squares_ = 0;
  double products_ = 0;
  double row_squares_ = 0;
  std::uint32_t unit_ = 0;
  double own_rows_ = 0;
  double own_total_ = 0;
};

}  // namespace peephole::audit
