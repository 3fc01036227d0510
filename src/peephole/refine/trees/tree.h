#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "peephole/refine/trees/vocabulary.h"

namespace peephole::refine::trees {

/// A yes or no about a row. As in a rules::Rule, a blank is above every threshold and in no set.
struct Cut {
  Column column;
  double threshold = 0;
  /// If there are any, it asks for one of these values and not for one above the threshold. Sorted.
  std::vector<float> members;

  bool operator()(Row row) const {
    const double value = column(row);
    if (members.empty()) return !(value <= threshold);
    const auto found = std::ranges::lower_bound(members, value);
    return found != members.end() && *found == value;
  }
  bool operator==(const Cut&) const = default;
};

/// A policy as the search edits it. Each leaf is a rule.
struct Tree {
  /// Of a leaf, counted from 0.
  std::uint32_t action = 0;
  Cut cut;
  /// For no and for yes. A leaf has none.
  std::vector<Tree> sides;
  /// Above 0 for a cut that the search must keep: one of `refine.start`, or one that the designer
  /// accepted. Each has a number of its own, and they lie above all other cuts.
  std::uint32_t fixed = 0;

  static Tree split(Cut cut, Tree no, Tree yes, std::uint32_t fixed = 0);

  [[nodiscard]] bool is_leaf() const { return sides.empty(); }
  [[nodiscard]] const Tree& leaf_for(Row row) const {
    const Tree* node = this;
    while (!node->is_leaf()) node = &node->sides[node->cut(row) ? 1 : 0];
    return *node;
  }
  [[nodiscard]] std::uint32_t act(Row row) const { return leaf_for(row).action; }
  [[nodiscard]] std::size_t leaves() const {
    return is_leaf() ? 1 : sides[0].leaves() + sides[1].leaves();
  }
  /// Puts one side in place of this node.
  void become(std::size_t side);
  /// Merges back each free split whose two sides are the same.
  void tidy();
  bool operator==(const Tree&) const = default;
};

/// The sides taken from the root to a node.
using Path = std::vector<std::uint32_t>;
[[nodiscard]] Tree& node_at(Tree& tree, const Path& path);
[[nodiscard]] const Tree& node_at(const Tree& tree, const Path& path);
/// Of every node, each before those under it.
[[nodiscard]] std::vector<Path> paths_of(const Tree& tree);
[[nodiscard]] bool reaches(const Tree& tree, const Path& path, Row row);

/// How much a cut adds to the reader's work beyond that of a plain one, in rules.
[[nodiscard]] double complexity(const Cut& cut, const Vocabulary& vocabulary);
/// The rules, and the complexity of their cuts.
[[nodiscard]] double length(const Tree& tree, const Vocabulary& vocabulary);

/// What the user and the designer allow. A slot is a side of a fixed cut, or the root.
struct Limits {
  /// The fixed cuts, with a leaf in each slot.
  Tree frame;
  std::size_t max_leaves = 1;
  /// By slot: the columns that the designer has declined there.
  std::map<std::uint32_t, std::vector<Column>> declined;

  [[nodiscard]] static std::uint32_t slot_under(const Tree& node, std::size_t side,
                                                std::uint32_t own_slot) {
    return node.fixed > 0 ? (2 * node.fixed) + static_cast<std::uint32_t>(side) : own_slot;
  }
  [[nodiscard]] static std::uint32_t slot_at(const Tree& tree, const Path& path);
  /// To decline a value is also to decline the sums and differences that hold it.
  [[nodiscard]] bool allow(Column column, std::uint32_t slot) const;
  [[nodiscard]] bool allow(const Tree& tree) const;
};

/// `tree` down to its last fixed cuts, with `filling` in each slot.
[[nodiscard]] Tree filled(const Tree& tree, const Tree& filling);

}  // namespace peephole::refine::trees
