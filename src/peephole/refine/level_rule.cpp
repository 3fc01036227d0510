#include "peephole/refine/level_rule.h"

#include <algorithm>
#include <variant>

#include "peephole/core/error.h"
#include "peephole/refine/task_features.h"

namespace peephole::refine {
namespace {

/// For each feature, the levels that are still possible, ascending.
using Region = std::vector<std::vector<std::uint32_t>>;

/// The answer throughout `region`, or else a question on one feature that divides it.
std::variant<bool, Question> settle(const Question& question, const Region& region,
                                    std::span<const Feature> known) {
  if (question.is_cut()) {
    const std::vector<std::uint32_t>& levels = region[question.features[0]];
    if (levels.front() > question.level || levels.back() <= question.level)
      return levels.front() > question.level;
    return question;
  }
  for (const State& member : question.members) {
    const auto is_possible = [&](std::uint32_t level, std::size_t feature) {
      return std::ranges::binary_search(region[feature], level);
    };
    if (!std::ranges::equal(member, question.features, is_possible)) continue;
    for (std::size_t place = 0; place < member.size(); ++place) {
      const std::size_t feature = question.features[place];
      if (region[feature].size() == 1) continue;
      if (!known[feature].ordered()) return Question::among({feature}, {{member[place]}});
      const bool is_top = member[place] == region[feature].back();
      return Question::above(feature, member[place] - (is_top ? 1 : 0));
    }
    return true;
  }
  return false;
}

class LevelTranslator {
 public:
  explicit LevelTranslator(const Result& result)
      : result_(result),
        names_(column_names(result.features)),
        actions_(action_feature(result.actions, result.first_action)) {}

  /// Returns the place of the region's node.
  std::size_t add(const Region& region, rules::Rule& tree) const {
    const std::size_t place = tree.nodes.size();
    if (place == rules::Rule::kMaxNodes) fail("the rules need more than {} nodes", place);
    tree.nodes.emplace_back();
    const Rule* holding = &*std::ranges::max_element(result_.rules, {}, &Rule::visits);
    for (const Rule& rule : result_.rules) {
      std::optional<Question> open;
      const auto may_hold = [&](const Condition& condition) {
        const auto settled = settle(condition.question, region, result_.features);
        if (!open && settled.index() == 1) open = std::get<Question>(settled);
        return settled.index() == 1 || std::get<bool>(settled) == condition.answer;
      };
      if (!std::ranges::all_of(rule.observation.conditions, may_hold)) continue;
      if (open) {
        rules::Node node = split(*open, region, tree);
        tree.nodes[place] = std::move(node);
        return place;
      }
      holding = &rule;
      break;
    }
    const auto likeliest = std::ranges::max_element(holding->chances);
    if (*likeliest < 1) fail("the paper's method draws its actions, and a rule cannot");
    tree.nodes[place].action = actions_.labels[likeliest - holding->chances.begin()];
    return place;
  }

 private:
  rules::Node split(const Question& question, const Region& region, rules::Rule& tree) const {
    const std::size_t place = question.features[0];
    const Feature& feature = result_.features[place];
    rules::Condition condition{.terms = {{.piece = {.variable = names_[place]}}}};
    if (question.is_cut()) {
      condition.threshold = feature.top(question.level);
    } else {
      condition.kind = rules::Condition::Kind::kName;
      condition.names = {feature.labels[question.members[0][0]]};
    }
    const auto is_yes = [&](std::uint32_t level) {
      return question.is_cut() ? level <= question.level : level == question.members[0][0];
    };
    std::array sides{region, region};
    std::erase_if(sides[0][place], std::not_fn(is_yes));
    std::erase_if(sides[1][place], is_yes);
    const std::size_t yes = add(sides[0], tree);
    return {std::move(condition), yes, add(sides[1], tree)};
  }

  const Result& result_;
  std::vector<std::string> names_;
  Feature actions_;
};

}  // namespace

rules::Rule rule_of_levels(const Result& result) {
  if (result.rules.empty()) fail("the result has no rules");
  Region region(result.features.size());
  for (std::size_t feature = 0; feature < region.size(); ++feature) {
    for (std::uint32_t level = 0; level < result.features[feature].levels(); ++level)
      region[feature].push_back(level);
  }
  rules::Rule tree;
  LevelTranslator(result).add(region, tree);
  return tree;
}

}  // namespace peephole::refine
