#include "peephole/refine/trees/translation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace peephole::refine::trees {
namespace {

/// The search saw values rounded to floats, which past 2^24 lie further apart than whole numbers.
/// There the threshold moves to where the unrounded values change sides.
double before_rounding(double threshold) {
  if (std::abs(threshold) < 0x1p24 || std::abs(threshold) > 1e38) return threshold;
  auto below = static_cast<float>(threshold);
  if (below > threshold) below = std::nextafter(below, -HUGE_VALF);
  return std::midpoint<double>(below, std::nextafter(below, HUGE_VALF));
}

class Translator {
 public:
  explicit Translator(const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        names_(column_names(std::span(vocabulary.variables()).first(vocabulary.feature_count()))) {
    names_.insert(names_.end(), {"action", "reward"});
  }

  /// Returns the node's place.
  std::size_t add(const Tree& node, rules::Rule& rule) const {
    const std::size_t place = rule.nodes.size();
    rule.nodes.emplace_back();
    if (node.is_leaf()) {
      const Feature& action = vocabulary_.variables()[vocabulary_.feature_count()];
      rule.nodes[place].action = action.labels[node.action];
      return place;
    }
    // A rule's yes is at most the threshold, and a cut's is above it.
    const std::size_t yes_side = node.cut.members.empty() ? 0 : 1;
    const std::size_t yes = add(node.sides[yes_side], rule);
    const std::size_t no = add(node.sides[1 - yes_side], rule);
    rule.nodes[place] = {condition(node.cut), yes, no};
    return place;
  }

 private:
  [[nodiscard]] rules::Term term(std::uint32_t place) const {
    const Signal& signal = vocabulary_.signals()[place];
    const Feature& variable = vocabulary_.variables()[signal.variable];
    rules::Term own{.piece = {signal.kind, names_[signal.variable], signal.lag},
                    .late = signal.variable >= vocabulary_.feature_count()};
    if (signal.kind != Piece::Kind::kLast && signal.kind != Piece::Kind::kSince) return own;
    own.usual = double{signal.usual};
    if (!variable.ordered()) own.usual = variable.labels[variable.level(signal.usual)];
    return own;
  }

  [[nodiscard]] rules::Condition condition(const Cut& cut) const {
    rules::Condition own{.terms = {term(cut.column.first)}, .threshold = cut.threshold};
    if (cut.column.sign != 0) {
      own.terms.push_back(term(cut.column.second));
      own.terms.back().negated = cut.column.sign < 0;
    }
    if (cut.column.sign == 0) own.threshold = before_rounding(cut.threshold);
    if (cut.members.empty()) return own;
    own.kind = rules::Condition::Kind::kName;
    // Without the other names, `apply` does not warn of one that it has never seen.
    constexpr std::size_t kMaxListed = 1000;
    const Feature& variable = *vocabulary_.labels_of(cut.column);
    for (std::size_t level = 0; level < variable.levels(); ++level) {
      if (std::ranges::binary_search(cut.members, variable.top(level))) {
        own.names.push_back(variable.labels[level]);
      } else if (variable.levels() <= kMaxListed) {
        own.other_names.push_back(variable.labels[level]);
      }
    }
    return own;
  }

  const Vocabulary& vocabulary_;
  std::vector<std::string> names_;
};

}  // namespace

rules::Rule rule_of(const Tree& tree, const Vocabulary& vocabulary) {
  rules::Rule rule;
  Translator(vocabulary).add(tree, rule);
  if (rule.reads_the_past()) rule.order = {.episode = {"episode"}, .time = "step"};
  return rule;
}

}  // namespace peephole::refine::trees
