#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace peephole::python {

/// Watches values that a task gives in 64 bits, for one whose changes a float loses.
class PrecisionWatch {
 public:
  /// A column, with its last value and change.
  struct Loss {
    std::size_t column;
    double value;
    double change;
  };

  explicit PrecisionWatch(std::size_t width) : width_(width) {}

  /// `values` are some columns of an environment's row, from `first` on.
  void watch(std::size_t env_id, std::size_t first, std::span<const double> values);
  /// The first loss found, once.
  [[nodiscard]] std::optional<Loss> take_loss();

 private:
  struct Counts {
    std::uint16_t changes = 0;
    std::uint16_t lost = 0;
  };

  std::size_t width_;
  /// By environment and column. NaN before the first value.
  std::vector<double> previous_;
  std::vector<Counts> counts_;
  std::optional<Loss> loss_;
  bool found_ = false;
};

}  // namespace peephole::python
