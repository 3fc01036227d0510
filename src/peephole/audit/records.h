#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/core/settings.h"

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

/// A user's table. Rows in which everything is missing are passed over.
struct Records {
  /// A file, whose rows follow one another.
  struct Source {
    std::string name;
    std::size_t rows = 0;
    /// What its first row is called in messages.
    std::size_t first_number = 1;
  };

  std::vector<Column> columns;
  std::vector<Source> sources;

  [[nodiscard]] std::size_t rows() const { return columns.empty() ? 0 : columns[0].values.size(); }
  /// Throws, with the nearest name, if there is none.
  [[nodiscard]] const Column& column(std::string_view name) const;
  /// "trial.csv, row 412".
  [[nodiscard]] std::string place(std::size_t row) const;
  /// Throws unless the columns and sources have one length, and all values are in range.
  void validate() const;
};

/// Which columns mean what. An empty name is a role that no column has.
struct Options {
  std::string action;
  std::string reward;
  /// What the policy sees already.
  std::vector<std::string> observation;
  /// Without them, `terminal` ends the episodes, or each of several sources is one, or each row.
  std::vector<std::string> episode;
  /// What is independent: a person, say. Without it, an episode.
  std::string unit;
  std::string time;
  /// The probability with which the logger took its action.
  std::string propensity;
  /// In its place, one probability for all rows: of the second action if there are two.
  std::optional<double> constant_propensity;
  /// Whether a propensity is that of the second action. By default, a constant is and a column
  /// is not.
  std::optional<bool> propensity_of_second;
  std::string available;
  std::string terminal;
  /// Without them, every column that has no role.
  std::optional<std::vector<std::string>> candidates;
  /// Without it, both 0 and 0.9 are tried.
  std::optional<double> discount;
  /// The smallest gain per decision that is worth acting on. Without it, a tenth of the reward's
  /// standard deviation.
  std::optional<double> min_gain;
  std::uint64_t seed = 0;
  /// 0 takes one for each core. The answer does not depend on it.
  std::size_t threads = 0;
  /// Any of audit::declared_settings, by key. They win over the fields above.
  Overrides settings;
};

}  // namespace peephole::audit
