#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/core/communicator.h"
#include "peephole/core/matrix.h"
#include "peephole/core/tensor_file.h"

namespace peephole {

/// Histograms of how large some numbers are, by their binary exponents. They tell a usual size
/// from an outlier in any units, and unlike a variance they are not moved by how far out it lies.
class Magnitudes {
 public:
  /// An order is a float's biased exponent: one more is twice as large, and 0 stands for zero.
  static constexpr int kTopOrder = 255;
  [[nodiscard]] static int order(float value) {
    return static_cast<int>((std::bit_cast<std::uint32_t>(value) >> 23U) & 0xFFU);
  }
  /// Numbers of this order are smaller than this, and at least half of it.
  [[nodiscard]] static double bound(int order) { return std::ldexp(1.0, order - 126); }

  explicit Magnitudes(std::size_t histograms)
      : latest_(histograms, kTopOrder + 1), totals_(histograms, kTopOrder + 1) {}

  /// A batch is begun, filled, and then joined with the other ranks' and counted.
  void begin_batch() { std::ranges::fill(latest_.values(), 0.0); }
  void add(std::size_t histogram, float value) {
    ++latest_[histogram][static_cast<std::size_t>(order(value))];
  }
  void end_batch(const Communicator& communicator);

  [[nodiscard]] double zeros(std::size_t histogram) const { return totals_[histogram][0]; }
  [[nodiscard]] double nonzeros(std::size_t histogram) const;
  /// Whether so many numbers came before the last batch that the usual size is known for good.
  [[nodiscard]] bool settled(std::size_t histogram) const;
  /// The order of the largest number up to `ceiling`, once `skipped` larger ones are passed over.
  [[nodiscard]] int largest(std::size_t histogram, double skipped, int ceiling = kTopOrder) const;
  /// The same in the last batch alone, with none passed over.
  [[nodiscard]] int latest_largest(std::size_t histogram, int ceiling = kTopOrder) const;

  void save(TensorFile& file, const std::string& name) const {
    file.append(name, totals_.values());
  }
  void restore(const TensorFile& file, const std::string& name) {
    file.read(name, totals_.values());
  }

 private:
  Table<double> latest_;
  /// Floats halve a checkpoint's share, and are exact while single counts matter.
  Table<float> totals_;
};

/// The order above which numbers are outliers.
struct Fence {
  /// Moves to `wanted`, though not down once the histogram has settled. Returns whether a number
  /// that passed earlier is now outside, as when the very first one was wild.
  bool move_to(int wanted, const Magnitudes& magnitudes, std::size_t histogram);

  std::uint8_t limit = 0;
  std::uint8_t largest_passed = 0;
};

/// The lower median, or NaN of no numbers. It reorders them.
[[nodiscard]] float lower_median(std::span<float> values);

}  // namespace peephole
