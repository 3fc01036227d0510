#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/audit/inference/covariates.h"
#include "peephole/audit/inference/rule_column.h"

namespace peephole::audit {

/// The units are dealt into parts, and a tree is fitted on each of these sets of parts, a bit for
/// each: all but one, for each in turn; then the first two, the first three, and all.
constexpr std::size_t kParts = 5;
constexpr std::array<unsigned, 8> kFits{0b11110, 0b11101, 0b11011, 0b10111,
                                        0b01111, 0b00011, 0b00111, 0b11111};

/// A tree of depth at most 2. Place 0 is the root, and 1 and 2 are its yes and its no.
struct Tree {
  struct Split {
    /// Null if this place is not split, and then the answer is yes.
    const RuleColumn* column = nullptr;
    /// Where the answer is yes.
    std::uint64_t bins = 0;
    /// For numbers, this decides in place of the bins of the values that are not missing.
    double threshold = 0;

    [[nodiscard]] bool operator()(std::size_t row) const;
  };

  /// The place in `actions` that a row of the frame comes to.
  [[nodiscard]] std::size_t leaf(std::size_t row) const {
    const std::size_t side = splits[0](row) ? 0 : 1;
    return (2 * side) + (splits[1 + side](row) ? 0 : 1);
  }
  [[nodiscard]] std::size_t operator()(std::size_t row) const { return actions[leaf(row)]; }

  std::array<Split, 3> splits;
  std::array<std::uint8_t, 4> actions{};
};

using Trees = std::array<Tree, kFits.size()>;

/// The rows that trees are fitted on.
struct TreeSample {
  /// In the order of their parts, each of which starts at its place in `starts`.
  std::vector<std::uint32_t> steps;
  std::array<std::size_t, kParts + 1> starts{};
  /// For each step, the score of each action but the first, less that of the first.
  Table<float> leads;
};

/// For each of kFits, exactly the tree over the columns' bins with the greatest sum of scores, less
/// a price for each split: `price` standard errors of the sum over its rows. It takes one pass over
/// the sample for each pair of columns.
[[nodiscard]] Trees best_trees(const TreeSample& sample, std::span<const RuleColumn* const> columns,
                               double price, const JobRunner& run);

/// What the best single cut of a column adds to the sum of scores in the first two parts.
[[nodiscard]] double single_gain(const TreeSample& sample, const RuleColumn& column);

}  // namespace peephole::audit
