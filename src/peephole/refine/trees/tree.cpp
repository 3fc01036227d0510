#include "peephole/refine/trees/tree.h"

#include <array>

namespace peephole::refine::trees {
namespace {

void list_paths(const Tree& node, Path& path, std::vector<Path>& paths) {
  paths.push_back(path);
  for (std::size_t side = 0; side < node.sides.size(); ++side) {
    path.push_back(static_cast<std::uint32_t>(side));
    list_paths(node.sides[side], path, paths);
    path.pop_back();
  }
}

bool fits_frame(const Limits& limits, const Tree& frame, const Tree& node, std::uint32_t slot) {
  if (node.fixed != frame.fixed) return false;
  if (node.is_leaf()) return true;
  if (node.fixed == 0 && !limits.allow(node.cut.column, slot)) return false;
  return std::ranges::all_of(std::array{0, 1}, [&](std::size_t side) {
    return fits_frame(limits, frame.is_leaf() ? frame : frame.sides[side], node.sides[side],
                      Limits::slot_under(node, side, slot));
  });
}

}  // namespace

Tree Tree::split(Cut cut, Tree no, Tree yes, std::uint32_t fixed) {
  Tree tree{.cut = std::move(cut), .fixed = fixed};
  tree.sides.reserve(2);
  tree.sides.push_back(std::move(no));
  tree.sides.push_back(std::move(yes));
  return tree;
}

void Tree::become(std::size_t side) {
  Tree kept = std::move(sides[side]);
  *this = std::move(kept);
}

void Tree::tidy() {
  for (Tree& side : sides) side.tidy();
  if (!is_leaf() && fixed == 0 && sides[0] == sides[1]) become(0);
}

Tree& node_at(Tree& tree, const Path& path) {
  Tree* node = &tree;
  for (const std::uint32_t side : path) node = &node->sides[side];
  return *node;
}

const Tree& node_at(const Tree& tree, const Path& path) {
  const Tree* node = &tree;
  for (const std::uint32_t side : path) node = &node->sides[side];
  return *node;
}

std::vector<Path> paths_of(const Tree& tree) {
  std::vector<Path> paths;
  Path path;
  list_paths(tree, path, paths);
  return paths;
}

bool reaches(const Tree& tree, const Path& path, Row row) {
  const Tree* node = &tree;
  for (const std::uint32_t side : path) {
    if (node->cut(row) != (side == 1)) return false;
    node = &node->sides[side];
  }
  return true;
}

double complexity(const Cut& cut, const Vocabulary& vocabulary) {
  constexpr std::array kOfClass{0.0, 0.1, 0.25, 0.3};
  const double own = kOfClass.at(static_cast<std::size_t>(vocabulary.class_of(cut.column)));
  if (cut.members.empty()) return own;
  // Labels can only be listed, while a list of quantities is often noise that a cut would not fit.
  const double each = vocabulary.ordered(cut.column) ? 0.35 : 0.05;
  return own + 0.02 + (each * static_cast<double>(cut.members.size() - 1));
}

double length(const Tree& tree, const Vocabulary& vocabulary) {
  if (tree.is_leaf()) return 1;
  return (tree.fixed > 0 ? 0 : complexity(tree.cut, vocabulary)) +
         length(tree.sides[0], vocabulary) + length(tree.sides[1], vocabulary);
}

std::uint32_t Limits::slot_at(const Tree& tree, const Path& path) {
  std::uint32_t slot = 0;
  const Tree* node = &tree;
  for (const std::uint32_t side : path) {
    slot = slot_under(*node, side, slot);
    node = &node->sides[side];
  }
  return slot;
}

bool Limits::allow(Column column, std::uint32_t slot) const {
  const auto here = declined.find(slot);
  return here == declined.end() || std::ranges::none_of(here->second, [&](Column own) {
           return own == column || (own.sign == 0 && column.sign != 0 &&
                                    (own.first == column.first || own.first == column.second));
         });
}

bool Limits::allow(const Tree& tree) const {
  return tree.leaves() <= max_leaves && fits_frame(*this, frame, tree, 0);
}

Tree filled(const Tree& tree, const Tree& filling) {
  if (tree.fixed == 0) return filling;
  return Tree::split(tree.cut, filled(tree.sides[0], filling), filled(tree.sides[1], filling),
                     tree.fixed);
}

}  // namespace peephole::refine::trees
