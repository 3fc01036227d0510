#include "peephole/refine/trees/fitter.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace peephole::refine::trees {
namespace {

/// A node, with the total cost of each action in its rows.
struct Tally {
  Tree* node;
  std::vector<double> costs;
  std::vector<Tally> sides;

  [[nodiscard]] double least() const { return std::ranges::min(costs); }
  void make_leaf() {
    const auto cheapest = std::ranges::min_element(costs) - costs.begin();
    // Where no row says otherwise, a leaf keeps its action.
    const bool stays = node->is_leaf() && costs[node->action] == costs[cheapest];
    *node = {stays ? node->action : static_cast<std::uint32_t>(cheapest)};
    sides.clear();
  }
};

Tally empty_tally(Tree& node, std::size_t actions) {
  Tally tally{&node, std::vector<double>(actions)};
  for (Tree& side : node.sides) tally.sides.push_back(empty_tally(side, actions));
  return tally;
}

/// Merges back each subtree that does not save its price, and returns the cost that is left.
double prune_by_price(Tally& tally, double price, const Vocabulary& vocabulary) {
  double kept = tally.sides.empty() ? HUGE_VAL : price * complexity(tally.node->cut, vocabulary);
  for (Tally& side : tally.sides) {
    kept += prune_by_price(side, price, vocabulary);
    std::ranges::transform(tally.costs, side.costs, tally.costs.begin(), std::plus());
  }
  const double merged = tally.least() + price;
  if (tally.node->fixed > 0 || kept < merged * (1 - 1e-9)) return kept;
  tally.make_leaf();
  return merged;
}

/// The free split of two leaves that saves least.
void find_weakest(Tally& tally, Tally*& weakest, double& saved) {
  if (tally.sides.empty()) return;
  if (tally.node->fixed == 0 && tally.sides[0].sides.empty() && tally.sides[1].sides.empty()) {
    const double own = tally.least() - tally.sides[0].least() - tally.sides[1].least();
    if (own < saved) std::tie(weakest, saved) = std::pair(&tally, own);
  }
  for (Tally& side : tally.sides) find_weakest(side, weakest, saved);
}

}  // namespace

Fitter::Fitter(const BinnedRows& table, Matrix<const float> costs, const Vocabulary& vocabulary,
               const Limits& limits, Random& random)
    : table_(table), costs_(costs), vocabulary_(vocabulary), limits_(limits), random_(random) {}

Tree Fitter::resized(Tree tree, Size size) {
  const Rows rows = rows_at(tree, {});
  grow(tree, rows, 0, size);
  prune(tree, rows, size);
  return tree;
}

Tree Fitter::altered(Tree tree, Size size) {
  std::vector<Path> paths = paths_of(tree);
  std::erase_if(paths, [&](const Path& path) {
    const Tree& node = node_at(tree, path);
    return node.fixed > 0 || (node.is_leaf() && paths.size() > 1 && random_.chance(0.7));
  });
  effort_ += 4 * static_cast<double>(table_.rows.rows());
  if (paths.empty()) return tree;
  const Path& path = paths[random_.below(paths.size())];
  const Rows rows = rows_at(tree, path);
  const std::uint32_t slot = Limits::slot_at(tree, path);
  Tree& node = node_at(tree, path);
  if (!node.is_leaf() && random_.chance(0.4)) {
    recut(node, rows, slot);
  } else if (const auto first = choose_cut(rows, slot, /*loosely=*/true)) {
    const std::size_t spare = size.leaves - std::min(size.leaves, tree.leaves());
    const Size own{node.leaves() + std::max<std::size_t>(spare, 1), size.price};
    node = Tree::split(first->cut, {}, {});
    grow(node, rows, slot, own);
  }
  prune(tree, rows_at(tree, {}), size);
  return tree;
}

Tree Fitter::fit(Tree tree, Size size, double effort) {
  constexpr std::size_t kTriesForEachLeaf = 10;
  tree = resized(std::move(tree), size);
  double least = cost(tree, size);
  const double until = effort_ + effort;
  for (std::size_t tries = 0; effort_ < until && tries < kTriesForEachLeaf * size.leaves; ++tries) {
    Tree other = altered(tree, size);
    if (const double own = cost(other, size); own < least) {
      tree = std::move(other);
      least = own;
    }
  }
  return tree;
}

Fitter::Rows Fitter::rows_at(const Tree& tree, const Path& path) const {
  Rows rows;
  for (std::uint32_t row = 0; row < table_.rows.rows(); ++row) {
    if (reaches(tree, path, table_.rows[row])) rows.push_back(row);
  }
  return rows;
}

std::array<Fitter::Rows, 2> Fitter::divided(const Rows& rows, const Cut& cut) const {
  std::array<Rows, 2> sides;
  for (const std::uint32_t row : rows) sides[cut(table_.rows[row]) ? 1 : 0].push_back(row);
  return sides;
}

std::optional<ScoredCut> Fitter::choose_cut(const Rows& rows, Matrix<const float> costs,
                                            Criterion criterion, std::uint32_t slot, bool loosely) {
  std::optional<ScoredCut> best;
  double most = 0;
  for (const BinnedRows::Bins& bins : table_.columns) {
    if (!limits_.allow(bins.column, slot)) continue;
    effort_ += static_cast<double>(rows.size() + (4 * bins.count) + 100);
    std::optional<ScoredCut> own = best_cut(bins, rows, costs, criterion, vocabulary_);
    if (!own) continue;
    const double score = own->gain * (loosely ? std::exp(0.7 * random_.normal()) : 1);
    if (score > most) std::tie(most, best) = std::pair(score, std::move(own));
  }
  return best;
}

std::optional<ScoredCut> Fitter::choose_cut(const Rows& rows, std::uint32_t slot, bool loosely) {
  gathered_.reshape(rows.size(), costs_.columns());
  std::vector<double> totals(costs_.columns());
  for (std::size_t place = 0; place < rows.size(); ++place) {
    std::ranges::copy(costs_[rows[place]], gathered_[place].begin());
    std::ranges::transform(totals, gathered_[place], totals.begin(), std::plus());
  }
  if (std::ranges::min(totals) <= 0) return std::nullopt;
  const bool plain = loosely && random_.chance(0.3);
  return choose_cut(rows, gathered_, plain ? Criterion::kLeast : Criterion::kHarmonic, slot,
                    loosely);
}

void Fitter::grow(Tree& tree, const Rows& rows, std::uint32_t slot, Size size) {
  struct Bud {
    Tree* node;
    Rows rows;
    std::uint32_t slot;
    Cut cut;
  };
  std::multimap<double, Bud, std::greater<>> buds;
  const auto visit = [&](const auto& self, Tree& node, Rows own, std::uint32_t own_slot) -> void {
    if (node.is_leaf()) {
      if (auto found = choose_cut(own, own_slot, /*loosely=*/false))
        buds.emplace(found->gain, Bud{&node, std::move(own), own_slot, std::move(found->cut)});
      return;
    }
    std::array<Rows, 2> sides = divided(own, node.cut);
    for (const std::size_t side : {0, 1})
      self(self, node.sides[side], std::move(sides[side]),
           Limits::slot_under(node, side, own_slot));
  };
  visit(visit, tree, rows, slot);
  // It grows past its size, since a split may pay only through those under it.
  const std::size_t most = size.leaves + (size.leaves / 2) + 1;
  for (std::size_t leaves = tree.leaves(); leaves < most && !buds.empty(); ++leaves) {
    Bud bud = std::move(buds.extract(buds.begin()).mapped());
    *bud.node = Tree::split(std::move(bud.cut), *bud.node, *bud.node);
    visit(visit, *bud.node, std::move(bud.rows), bud.slot);
  }
}

void Fitter::recut(Tree& node, const Rows& rows, std::uint32_t slot) {
  gathered_.reshape(rows.size(), 2);
  for (std::size_t place = 0; place < rows.size(); ++place) {
    for (const std::size_t side : {0, 1})
      gathered_[place][side] = costs_[rows[place]][node.sides[side].act(table_.rows[rows[place]])];
  }
  const auto found = choose_cut(rows, gathered_, Criterion::kLeast, slot, /*loosely=*/false);
  if (!found) return;
  node.cut = found->cut;
  double saved_by_a_swap = 0;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const std::size_t side = node.cut(table_.rows[rows[place]]) ? 1 : 0;
    saved_by_a_swap += gathered_[place][side] - gathered_[place][1 - side];
  }
  if (saved_by_a_swap > 0) std::swap(node.sides[0], node.sides[1]);
}

void Fitter::prune(Tree& tree, const Rows& rows, Size size) {
  Tally root = empty_tally(tree, costs_.columns());
  for (const std::uint32_t row : rows) {
    Tally* tally = &root;
    while (!tally->sides.empty()) tally = &tally->sides[tally->node->cut(table_.rows[row]) ? 1 : 0];
    std::ranges::transform(tally->costs, costs_[row], tally->costs.begin(), std::plus());
  }
  prune_by_price(root, size.price, vocabulary_);
  for (std::size_t leaves = tree.leaves(); leaves > size.leaves; --leaves) {
    Tally* weakest = nullptr;
    double saved = HUGE_VAL;
    find_weakest(root, weakest, saved);
    if (weakest == nullptr) break;
    weakest->make_leaf();
  }
  tree.tidy();
}

double Fitter::cost(const Tree& tree, Size size) const {
  double sum = size.price * length(tree, vocabulary_);
  for (std::size_t row = 0; row < table_.rows.rows(); ++row)
    sum += costs_[row][tree.act(table_.rows[row])];
  return sum;
}

}  // namespace peephole::refine::trees
