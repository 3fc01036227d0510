#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/core/space.h"

namespace peephole {

/// A value of an observation as a person knows it: by a name, and in a few levels.
struct Feature {
  enum class Kind : std::uint8_t { kReal, kWhole, kNamed };

  std::string name;
  Kind kind = Kind::kReal;
  /// Of a real value, ascending. A value is at level k if it is above exactly k of them.
  std::vector<double> edges;
  /// Of the other kinds: the value at level 0, and how each level is written.
  std::int64_t first = 0;
  std::vector<std::string> labels;

  /// `bins` of equal width, with edges rounded so that they read well.
  static Feature real(std::string name, double low, double high, std::size_t bins);
  static Feature real(std::string name, std::vector<double> edges);
  /// Whole numbers in their order.
  static Feature whole(std::string name, std::size_t count, std::int64_t first = 0);
  /// Values without an order.
  static Feature named(std::string name, std::vector<std::string> labels, std::int64_t first = 0);

  [[nodiscard]] bool ordered() const { return kind != Kind::kNamed; }
  [[nodiscard]] std::size_t levels() const {
    return kind == Kind::kReal ? edges.size() + 1 : labels.size();
  }
  /// Throws for a NaN, or a value that a discrete feature does not have.
  [[nodiscard]] std::uint32_t level(double value) const;
  /// The greatest value of an ordered level below the last.
  [[nodiscard]] double top(std::size_t level) const {
    return kind == Kind::kReal ? edges[level]
                               : static_cast<double>(first) + static_cast<double>(level);
  }
  /// A label, or a range as in "-0.3 to 0.15".
  [[nodiscard]] std::string text(std::size_t level) const;
  bool operator==(const Feature&) const = default;
};

/// Edges that cut an ascending sample into `bins` of about equal counts. Each has three digits, or
/// as many more as it takes to stay in its place among the values.
[[nodiscard]] std::vector<double> quantile_edges(std::span<const float> sorted, std::size_t bins);

/// For a value that its task does not name: "x[2]", or its keys in a Dict, as in "arm.angle[0]".
[[nodiscard]] std::string value_name(const Part& part, std::size_t element);

/// Whether no spreadsheet could run this text as a formula.
[[nodiscard]] bool is_plain(std::string_view text);
/// What a recorded log calls these values. A name gets "x_" before it until it is plain, and unlike
/// those before it and the log's own columns.
[[nodiscard]] std::vector<std::string> column_names(std::vector<std::string> names);
[[nodiscard]] std::vector<std::string> column_names(std::span<const Feature> features);

/// "first", "first + 1", ... as text.
[[nodiscard]] std::vector<std::string> numerals(std::size_t count, std::int64_t first = 0);

}  // namespace peephole
