#include "peephole/rules/rule.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"

namespace peephole::rules {
namespace {

void validate_condition(const Condition& condition) {
  const std::size_t most = condition.kind == Condition::Kind::kNumber ? Rule::kMaxTerms : 1;
  if (condition.terms.empty() || condition.terms.size() > most)
    fail("it has {} terms, and may have from 1 to {}", condition.terms.size(), most);
  if (!std::isfinite(condition.threshold)) fail("its threshold is not finite");
  if (condition.kind == Condition::Kind::kTime && std::abs(condition.threshold) > 1e12)
    fail("its threshold is no time in seconds since 1970");
  for (const Term& term : condition.terms) {
    const Piece::Kind kind = term.piece.kind;
    if (term.piece.variable.empty()) fail("a term names no column");
    if ((kind == Piece::Kind::kLag) != (term.piece.lag > 0) || term.piece.lag > Rule::kMaxLag)
      fail("only a lag has steps, from 1 to {}", Rule::kMaxLag);
    if (term.late && kind == Piece::Kind::kCell)
      fail("{:.200} is not known before the decision", term.piece.variable);
    const bool counts = kind == Piece::Kind::kSince || kind == Piece::Kind::kSum;
    // With no names, it asks only whether the value is missing.
    const bool compared = condition.kind == Condition::Kind::kTime || !condition.names.empty();
    if ((term.negated || counts) && compared)
      fail("{:.200} can only be compared with a number", term.text());
  }
}

}  // namespace

void Rule::validate() const {
  if (nodes.empty() || nodes.size() > kMaxNodes)
    fail("the rule has {} nodes, and may have from 1 to {}", nodes.size(), kMaxNodes);
  std::vector<std::size_t> parents(nodes.size());
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    const Node& node = nodes[place];
    try {
      if (place > 0 && parents[place] != 1) fail("exactly one node must lead to it");
      if (!node.condition) continue;
      validate_condition(*node.condition);
      for (const std::size_t next : {node.yes, node.no}) {
        if (next <= place || next >= nodes.size()) fail("{} is no later node", next);
        ++parents[next];
      }
    } catch (const Error& error) {
      fail("node {}: {}", place, error.what());
    }
  }
}

std::vector<Leaf> Rule::leaves() const {
  std::vector<Leaf> found;
  for (std::vector<Leaf> waiting(1); !waiting.empty();) {
    Leaf path = std::move(waiting.back());
    waiting.pop_back();
    const Node& node = nodes[path.node];
    if (!node.condition) {
      found.push_back(std::move(path));
      continue;
    }
    for (const bool answer : {false, true}) {
      waiting.push_back({answer ? node.yes : node.no, path.conditions});
      waiting.back().conditions.push_back(node.condition->text(answer));
    }
  }
  return found;
}

std::vector<Term> Rule::terms() const {
  std::vector<Term> all;
  for (const Node& node : nodes) {
    if (!node.condition) continue;
    for (Term term : node.condition->terms) {
      term.negated = false;
      if (std::ranges::count(all, term) == 0) all.push_back(std::move(term));
    }
  }
  return all;
}

bool Rule::reads_the_past() const {
  return std::ranges::any_of(
      terms(), [](const Term& term) { return term.piece.kind != Piece::Kind::kCell; });
}

}  // namespace peephole::rules
