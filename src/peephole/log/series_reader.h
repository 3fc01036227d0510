#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "peephole/log/numeral.h"
#include "peephole/log/series.h"

namespace peephole {

/// How the values of a table are written.
struct Notation {
  char decimal = '.';
  /// What marks a missing value, beside nothing, NA, N/A, #N/A, NaN and NULL.
  std::vector<std::string> missing;
  /// Whether numerals such as 007 and 1_23 are taken for names.
  bool codes_are_names = true;
};

/// Fills a Series cell by cell, and finds its type. It holds numbers only if that merges no two
/// spellings that may name different things. Otherwise it holds names, with their labels in the
/// order in which they came.
///
/// It keeps each different text until it has met a few thousand, all numbers, and from then on only
/// their values. If a name comes after that, the column must be read again with `keep_texts`.
class SeriesReader {
 public:
  /// What the column is for, which settles the doubtful spellings.
  enum class Use : std::uint8_t {
    /// Numbers or names: an observation, a candidate.
    kValue,
    /// Numbers, where true and yes are 1: a reward, a flag.
    kQuantity,
    kTime,
    kAction,
    /// A unit or an episode.
    kId,
    /// As kId, but every code for a missing value holds.
    kCategory
  };

  SeriesReader(std::string name, Use use, Notation notation, bool keep_texts = false);

  /// The cells of a column are all texts, all integers or all reals, apart from missing ones.
  void add(std::string_view text);
  void add(std::int64_t integer);
  void add(double real);
  void add_missing();
  /// Two sources may write one number in two ways, as 0.5 and 0.50.
  void next_source() { ++source_; }

  /// Whether a text would be read as a number, if no other were in the way.
  [[nodiscard]] bool is_number(std::string_view text) const;
  /// If so, the cells must be given as texts to a reader that keeps them.
  [[nodiscard]] bool must_read_again() const { return lost_; }
  /// Once. Adds a warning if numbers were taken for names where that may surprise.
  [[nodiscard]] Series finish(std::vector<std::string>& warnings);

 private:
  struct Hash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    std::size_t operator()(std::string_view text) const {
      return std::hash<std::string_view>()(text);
    }
  };
  using Pair = std::pair<std::size_t, std::size_t>;

  [[nodiscard]] std::optional<Numeral> parse(std::string_view text) const;
  [[nodiscard]] bool is_missing(std::string_view text, const std::optional<Numeral>& value) const;
  [[nodiscard]] bool is_missing(const Numeral& value) const;
  /// Whether a numeral may stand for its value, and whether it can then be mistaken for no other.
  [[nodiscard]] bool is_number(std::string_view text, const Numeral& value) const;
  [[nodiscard]] bool is_unmistakable(std::string_view text, const Numeral& value) const;
  /// Two labels that would become one number. `values` has a row for each label.
  [[nodiscard]] std::optional<Pair> merged_pair(const Series& values) const;
  [[nodiscard]] Series label_values() const;
  [[nodiscard]] Series exact_times(Pair merged) const;
  void add_text(std::string_view text);
  void add_number(const Numeral& value);
  /// Replaces each code with its row of `values`.
  void replace_codes(const Series& values);
  void settle_texts(std::vector<std::string>& warnings);

  Use use_;
  Notation notation_;
  std::vector<Numeral> missing_numbers_;
  Series series_;
  std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> codes_;
  /// For each label, the source in which it first came.
  std::vector<std::uint32_t> label_sources_;
  std::uint32_t source_ = 0;
  bool keep_texts_;
  bool lost_ = false;
};

}  // namespace peephole
