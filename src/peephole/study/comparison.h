#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace peephole::study {

/// A run's mean return against steps or seconds, which ascend.
struct Curve {
  std::vector<double> x, y;
};

/// The mean of several curves, with its 95% interval.
struct Band {
  std::vector<double> x, mean, low, high;
};

struct Estimate {
  double mean = 0;
  /// NaN from one value.
  std::array<double, 2> interval{};
};

/// The mean of a few runs' results, with a 95% bootstrap interval. Plain percentiles would be too
/// narrow for so few, so they are widened by Student's t (Hesterberg's expanded interval). It still
/// cannot reach past the best and the worst run.
[[nodiscard]] Estimate bootstrap_mean(std::span<const double> values);
/// The same for the mean of `first` less that of `second`, which are independent.
[[nodiscard]] Estimate bootstrap_difference(std::span<const double> first,
                                            std::span<const double> second);

/// Whether Welch's test puts the mean of `first` above that of `second` at 5%, allowing for their
/// being any pair among so many `kinds`.
[[nodiscard]] bool clearly_above(std::span<const double> first, std::span<const double> second,
                                 std::size_t kinds);

/// From where all the curves have begun to where the last ends. One that has ended keeps its value.
[[nodiscard]] Band band_of(std::span<const Curve> curves, std::size_t points = 100);

/// What tuning goes by: the mean over the second half of a run, which favours learning both early
/// and well. Minus infinity for an empty curve.
[[nodiscard]] double late_mean(const Curve& curve);

}  // namespace peephole::study
