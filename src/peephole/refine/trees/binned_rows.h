#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/refine/trees/tree.h"

namespace peephole::refine::trees {

/// The number with the fewest digits from `low` to `high`.
[[nodiscard]] double roundest(double low, double high);

/// A threshold that reads well, with the values up to about the places `from` to `to` of `sorted`
/// at or below it. It is clear of values that are not whole, which a log may round either way.
[[nodiscard]] double threshold_among(std::span<const double> sorted, std::size_t from,
                                     std::size_t to);

/// Rows with each candidate's values numbered in order, for the histograms of a fit.
struct BinnedRows {
  struct Bins {
    Column column;
    /// The threshold above each bin but the last. Where the column has labels, each bin's value.
    std::vector<double> tops;
    /// For each row. A blank has the number `count`.
    std::vector<std::uint16_t> codes;
    std::size_t count = 0;
  };

  /// `own_rows` must outlive it, and be fewer than 65,536.
  BinnedRows(Matrix<const float> own_rows, std::span<const Column> candidates,
             const Vocabulary& vocabulary);

  Matrix<const float> rows;
  /// Those that vary.
  std::vector<Bins> columns;
};

}  // namespace peephole::refine::trees
