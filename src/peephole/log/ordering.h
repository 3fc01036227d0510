#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "peephole/log/data_frame.h"
#include "peephole/log/log.h"

namespace peephole {

/// The columns that put rows in order. An empty name is a role that no column has.
struct EpisodeColumns {
  std::string unit;
  /// Without them, `terminal` ends the episodes, or each of several sources is one.
  std::vector<std::string> episode;
  std::string time;
  std::string terminal;

  bool operator==(const EpisodeColumns&) const = default;
};

/// As evidence, a repeated row is dropped, and a row of no episode stands alone. In sequence, all
/// rows are kept, and a table without episodes is one.
enum class Rows : std::uint8_t { kAsEvidence, kAllInSequence };

/// The most stretches of time in which a logging policy is estimated apart.
constexpr std::size_t kPeriods = 64;

/// A table's rows as episodes, in an order that depends only on their contents if there is a time
/// column. A unit's rows follow one another.
struct Ordering {
  /// For each step, its row in the table.
  std::vector<std::uint32_t> rows;
  /// Unlike a Log's, these have no row for their final state.
  std::vector<Log::Episode> episodes;
  /// For each step: its unit, counted from 0, and its stretch of time.
  std::vector<std::uint32_t> units;
  std::vector<std::uint8_t> periods;
  std::size_t duplicates = 0;
  /// False if so many steps share a time that what came before a step is in doubt.
  bool sequence_known = true;

  [[nodiscard]] std::size_t unit_count() const { return units.back() + std::size_t{1}; }
};

/// Throws if there are no rows, or one lacks its unit, episode or time.
[[nodiscard]] Ordering put_in_order(const DataFrame& frame, const EpisodeColumns& columns,
                                    std::vector<std::string>& warnings,
                                    Rows rows = Rows::kAsEvidence);

/// Whether a column of flags holds 1, true or yes in this row. Throws for anything but those, their
/// opposites, or a missing value, which is false.
[[nodiscard]] bool flag_at(const DataFrame& frame, const Series& column, std::size_t row);

}  // namespace peephole
