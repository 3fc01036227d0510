#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/history/piece.h"
#include "peephole/log/series.h"

namespace peephole::audit {

/// Something known at each step, as one of a few levels.
struct Variable {
  enum class Kind : std::uint8_t { kColumn, kHistory, kLatent };

  std::string name;
  Kind kind = Kind::kColumn;
  std::vector<std::uint16_t> levels;
  std::vector<std::string> labels;
  /// If the first levels have an order, the greatest value in each of them, as text.
  std::vector<std::string> tops;
  /// Whether a level holds a range of values.
  bool binned = false;
  /// The columns that an agent would have to remember for it.
  std::vector<std::string> sources;
  /// What it would have to keep of them, if it is history.
  std::vector<Piece> pieces;
  /// What its p-value must be multiplied by, if it was picked from many.
  double correction = 1;
  /// Of a column, the keys of its `tops`.
  std::vector<std::int64_t> keys;
  /// A bit for each of the tops that only cuts off a tail, and so is no end of a range.
  std::uint64_t tail_tops = 0;
  /// Whether each label is a whole condition, as a rule's are.
  bool spelled = false;

  [[nodiscard]] std::size_t count() const { return labels.size(); }
};

/// A way to put a variable's levels on two sides.
struct Cut {
  /// A bit for each level on the second side.
  std::uint64_t second = 0;

  [[nodiscard]] std::size_t side(std::size_t level) const { return (second >> level) & 1U; }
};

struct Binning {
  /// Numbers with more distinct values than `most_values` are put in `bins` quantiles.
  std::size_t most_values = 8;
  std::size_t bins = 8;
  /// Of more texts than this, all but the commonest become one level.
  std::size_t most_texts = 32;
};

/// The column at these rows. Missing is a level, the last.
[[nodiscard]] Variable variable_of(const Series& column, std::span<const std::uint32_t> rows,
                                   const Binning& binning = {});

/// The same, in ranges that end at these keys, the last of which is the greatest.
[[nodiscard]] Variable binned_at(const Series& column, std::span<const std::uint32_t> rows,
                                 std::vector<std::int64_t> keys);

/// A variable that bins `column`, with further edges at 2%, 5%, 95% and 98% of the rows where that
/// cuts off at least `least_rows`.
[[nodiscard]] Variable with_tails(Variable variable, const Series& column,
                                  std::span<const std::uint32_t> rows, std::size_t least_rows);

[[nodiscard]] inline Variable constant_variable(std::size_t steps) {
  return {.levels = std::vector<std::uint16_t>(steps), .labels = {""}};
}

/// Every way to divide up to 5 levels. Of more, each cut in their order, and each level that has
/// no order against the rest. There must be at most 64.
[[nodiscard]] std::vector<Cut> cuts_of(const Variable& variable);

/// Each range of an ordered variable that has levels both below and above it, where `cuts_of` has
/// none: office hours, say.
[[nodiscard]] std::vector<Cut> inner_ranges(const Variable& variable);

/// What holds on one side, as in "age <= 40" or "city is Bonn". `present` has a bit for each
/// level that is worth naming.
[[nodiscard]] std::string side_text(const Variable& variable, Cut cut, std::size_t side,
                                    std::uint64_t present);

/// The same variable with only the levels that occur, and at most `most` of them beside "other".
[[nodiscard]] Variable compacted(Variable variable, std::size_t most);

}  // namespace peephole::audit
