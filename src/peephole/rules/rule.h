#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "peephole/history/piece.h"
#include "peephole/log/ordering.h"

namespace peephole::rules {

/// A value that a rule reads: a column, or a piece of its past in the episode.
struct Term {
  /// kCell is the column's present value.
  Piece piece;
  /// Whether a row's value is known only after its decision, as the action and the reward are.
  bool late = false;
  /// What `last` and `since` pass over: a missing value, a number or a name.
  std::variant<std::monostate, double, std::string> usual;
  /// Whether it is subtracted in its condition's sum.
  bool negated = false;

  /// "age", or "lag(age,2)".
  [[nodiscard]] std::string text() const;
  bool operator==(const Term&) const = default;
};

/// A yes or no about a row.
struct Condition {
  enum class Kind : std::uint8_t {
    /// The sum of the terms is at most `threshold`.
    kNumber,
    /// The same of one time, in seconds since 1970.
    kTime,
    /// One term is among `names`.
    kName
  };

  Kind kind = Kind::kNumber;
  /// A change since the last step is x - lag(x,1).
  std::vector<Term> terms;
  double threshold = 0;
  std::vector<std::string> names;
  /// The other names that were seen. For a name in neither list the answer is no, unless it differs
  /// from one of `names` only in letter case.
  std::vector<std::string> other_names;
  /// The answer if a value is missing, or a piece of the past is still blank.
  bool if_missing = false;

  /// What holds for this answer: "age <= 40 or missing", "city is not Bonn".
  [[nodiscard]] std::string text(bool answer) const;
  bool operator==(const Condition&) const = default;
};

/// A leaf if it has no condition.
struct Node {
  std::optional<Condition> condition;
  /// Places in `Rule::nodes`, after its own.
  std::size_t yes = 0;
  std::size_t no = 0;
  std::string action;

  bool operator==(const Node&) const = default;
};

/// A leaf, with the conditions on the way to it.
struct Leaf {
  std::size_t node = 0;
  std::vector<std::string> conditions;
};

/// A tree of conditions on named columns and on pieces of their past, with an action at each leaf.
struct Rule {
  static constexpr int kFormat = 1;
  static constexpr std::size_t kMaxNodes = 4095;
  static constexpr std::size_t kMaxTerms = 8;
  static constexpr std::size_t kMaxLag = 10'000;
  static constexpr std::size_t kMaxBytes = std::size_t{16} << 20U;

  /// The root is the first.
  std::vector<Node> nodes;
  /// What puts rows in order, if a condition reads the past.
  EpisodeColumns order;
  /// The codes for a missing value in the log that it was learned from, for a reader of new rows.
  std::vector<std::string> missing;

  /// Throws unless the nodes make one tree within the limits.
  void validate() const;
  [[nodiscard]] std::vector<Leaf> leaves() const;
  /// Those of all conditions, each once and not negated.
  [[nodiscard]] std::vector<Term> terms() const;
  [[nodiscard]] bool reads_the_past() const;

  /// One condition a line.
  [[nodiscard]] std::string text() const;
  /// A CASE expression in standard SQL. It reads a piece of the past from a column of that name,
  /// such as "lag(x,1)".
  [[nodiscard]] std::string sql() const;
  [[nodiscard]] std::string to_json() const;
  /// Throws, naming the cause, for anything but a valid rule.
  [[nodiscard]] static Rule from_json(std::string_view text);

  bool operator==(const Rule&) const = default;
};

}  // namespace peephole::rules
