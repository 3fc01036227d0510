#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/log/ordering.h"

namespace peephole::audit {

/// The rows that a designer takes away to add a column to. A fifth of the units, drawn once, are
/// shown whole. The others come without their outcomes, and only they can test the column.
class Worksheet {
 public:
  static constexpr std::size_t kMaxRows = 200'000;
  static constexpr const char* kRowColumn = "peephole_row";
  static constexpr const char* kUseColumn = "peephole_use";

  Worksheet(const DataFrame& frame, const Ordering& order, std::uint64_t seed);

  /// For each row of the log, whether its unit is shown.
  [[nodiscard]] const std::vector<bool>& shown() const { return shown_; }
  /// The sheet's rows that are not shown, in the log's order.
  [[nodiscard]] const std::vector<std::uint32_t>& held_out() const { return held_out_; }
  [[nodiscard]] std::size_t rows() const { return rows_.size(); }
  /// Follows from the log's contents.
  [[nodiscard]] const std::string& mark() const { return mark_; }

  /// The first `columns` of the log as CSV, with `outcomes` blank in the rows held out. No text in
  /// it can be taken for a formula.
  [[nodiscard]] std::string csv(const DataFrame& frame, std::size_t columns,
                                std::span<const std::string> outcomes, char decimal) const;
  /// For each row held out, its row in `upload`. Throws unless that has each of the sheet's once.
  [[nodiscard]] std::vector<std::uint32_t> match(const DataFrame& upload) const;

 private:
  [[nodiscard]] std::string name_of(std::uint32_t row) const;

  std::string mark_;
  std::vector<bool> shown_;
  /// Those shown come first.
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> held_out_;
};

/// A checksum of the values.
[[nodiscard]] std::string mark_of(const DataFrame& frame, std::uint64_t seed);

/// With an apostrophe wherever a spreadsheet could see the start of a formula.
[[nodiscard]] std::string inert(std::string_view text);

}  // namespace peephole::audit
