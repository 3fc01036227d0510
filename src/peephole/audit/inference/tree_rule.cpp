#include "peephole/audit/inference/tree_rule.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace peephole::audit {
namespace {

/// Also gives whether its yes is the split's no.
std::pair<rules::Condition, bool> condition_from(const Tree::Split& split, bool yes_is_commoner) {
  using Kind = rules::Condition::Kind;
  const RuleColumn& column = *split.column;
  const auto says_yes = [&](std::size_t bin) { return ((split.bins >> bin) & 1U) != 0; };
  const bool gaps = std::ranges::count(column.bins, column.missing_bin()) > 0;
  rules::Condition condition{.terms = {column.term}};
  if (!column.named() && says_yes(0)) {
    condition.kind = column.values->type == Series::Type::kTime ? Kind::kTime : Kind::kNumber;
    condition.threshold = split.threshold;
    condition.if_missing = gaps ? says_yes(column.missing_bin()) : yes_is_commoner;
    return {condition, false};
  }
  // Of numbers, this asks only whether one is missing.
  condition.kind = Kind::kName;
  const bool flipped = says_yes(0);
  condition.if_missing = gaps && says_yes(column.missing_bin()) != flipped;
  for (std::size_t code = 0; code < column.name_bins.size(); ++code) {
    (says_yes(column.name_bins[code]) != flipped ? condition.names : condition.other_names)
        .push_back(column.values->labels[code]);
  }
  return {condition, flipped};
}

}  // namespace

Recommendation described(const Tree& tree, const std::array<double, 4>& shares,
                         const Decisions& log, const Options& options) {
  Recommendation made;
  std::vector<rules::Node>& nodes = made.rule.nodes;
  std::map<std::size_t, double> node_shares;
  // Adds the nodes for `count` leaves from `first`.
  const auto add = [&](const auto& self, std::size_t first, std::size_t count) -> void {
    const auto share_of = [&](std::size_t from, std::size_t many) {
      return std::reduce(shares.begin() + from, shares.begin() + from + many);
    };
    std::vector<std::uint8_t> taken;
    for (std::size_t leaf = first; leaf < first + count; ++leaf) {
      if (shares[leaf] > 0) taken.push_back(tree.actions[leaf]);
    }
    const std::size_t place = nodes.size();
    if (std::ranges::min(taken) == std::ranges::max(taken)) {
      nodes.push_back({.action = log.action_names[taken[0]]});
      node_shares[place] = share_of(first, count);
      return;
    }
    const std::size_t half = count / 2;
    const double yes = share_of(first, half);
    const double no = share_of(first + half, half);
    if (yes == 0 || no == 0) return self(self, first + (yes == 0 ? half : 0), half);
    const auto [condition, flipped] =
        condition_from(tree.splits[count == 4 ? 0 : 1 + (first / 2)], yes > no);
    nodes.push_back({condition, place + 1});
    self(self, first + (flipped ? half : 0), half);
    nodes[place].no = nodes.size();
    self(self, first + (flipped ? 0 : half), half);
  };
  add(add, 0, 4);
  if (made.rule.reads_the_past()) made.rule.order = episode_columns(options);
  for (rules::Leaf& leaf : made.rule.leaves()) {
    made.rules.push_back(
        {std::move(leaf.conditions), nodes[leaf.node].action, node_shares[leaf.node]});
  }
  return made;
}

}  // namespace peephole::audit
