#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/audit/options.h"
#include "peephole/log/data_frame.h"

namespace peephole::audit {

struct Column {
  enum class Kind : std::uint8_t { kNumber, kDate, kText };

  std::string name;
  Kind kind = Kind::kNumber;
  /// NaN where missing. A date is in seconds since 1970, and a text is a place in `labels`.
  std::vector<double> values;
  /// Sorted, so that the order of the rows does not matter.
  std::vector<std::string> labels;

  /// As a person would write it.
  [[nodiscard]] std::string text(double value) const;
};

/// A way to fill a DataFrame from doubles, which cannot hold every 64-bit id or nanosecond time.
struct Records {
  using Source = DataFrame::Source;

  std::vector<Column> columns;
  std::vector<Source> sources;

  [[nodiscard]] std::size_t rows() const { return columns.empty() ? 0 : columns[0].values.size(); }
  /// Throws, with the nearest name, if there is none.
  [[nodiscard]] const Column& column(std::string_view name) const;
  /// "trial.csv, row 412".
  [[nodiscard]] std::string place(std::size_t row) const;
  /// Throws unless the columns and sources have one length, and all values are in range.
  void validate() const;
  /// Throws as `validate` does.
  [[nodiscard]] DataFrame frame() const;
};

}  // namespace peephole::audit
