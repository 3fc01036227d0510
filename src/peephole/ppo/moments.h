#pragma once

#include <algorithm>
#include <cmath>

namespace peephole {

/// The mean and variance of some numbers. Sums are taken around the first, so equal numbers have
/// a variance of exactly 0.
class Moments {
 public:
  void add(double value) {
    if (count_ == 0) origin_ = value;
    ++count_;
    sum_ += value - origin_;
    square_sum_ += (value - origin_) * (value - origin_);
  }

  [[nodiscard]] double count() const { return count_; }
  /// NaN of no numbers.
  [[nodiscard]] double mean() const {
    return count_ > 0 ? origin_ + (sum_ / count_) : std::nan("");
  }
  /// With Bessel's correction; 0 of fewer than two numbers.
  [[nodiscard]] double variance() const {
    return count_ < 2 ? 0 : std::max(0.0, square_sum_ - (sum_ * sum_ / count_)) / (count_ - 1);
  }

 private:
  double count_ = 0;
  double origin_ = 0;
  double sum_ = 0;
  double square_sum_ = 0;
};

}  // namespace peephole
