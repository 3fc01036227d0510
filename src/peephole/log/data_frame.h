#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/log/series.h"

namespace peephole {

/// Typed columns of one length: what `audit` reads, `record` writes, and `refine` keeps its steps
/// in.
struct DataFrame {
  /// A file, whose rows follow one another.
  struct Source {
    std::string name;
    std::size_t rows = 0;
    /// What its first row is called in messages.
    std::size_t first_number = 1;
  };

  static constexpr std::size_t kMaxRows = 200'000'000;

  std::vector<Series> columns;
  std::vector<Source> sources;

  [[nodiscard]] std::size_t rows() const { return columns.empty() ? 0 : columns[0].size(); }
  /// Throws, with the nearest name, if there is none.
  [[nodiscard]] const Series& column(std::string_view name) const;
  /// "trial.csv, row 412".
  [[nodiscard]] std::string place(std::size_t row) const;
  /// Whether everything in the row is missing.
  [[nodiscard]] bool blank(std::size_t row) const;
  /// `rows` ascend.
  [[nodiscard]] DataFrame at(std::span<const std::uint32_t> rows) const;
  /// Throws unless the columns and sources have one length, and all values are in range.
  void validate() const;
  /// Throws if `rows` are past kMaxRows.
  static void require_rows(std::size_t rows);
};

}  // namespace peephole
