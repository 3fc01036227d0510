#include "peephole/refine/rule_actor.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"
#include "peephole/refine/question.h"
#include "peephole/refine/task_features.h"

namespace peephole::refine {

RuleActor::RuleActor(const rules::Rule& rule, std::span<const Feature> features,
                     std::span<const std::string> actions, std::int64_t first_action)
    : features_(features.size()) {
  rule.validate();
  std::vector<Feature> variables(features.begin(), features.end());
  variables.insert(variables.end(), {action_feature(actions, first_action), {.name = "reward"}});
  std::vector<std::string> names = column_names(features);
  names.insert(names.end(), {"action", "reward"});
  std::vector<Signal> signals;
  for (const rules::Node& node : rule.nodes) {
    nodes_.push_back(node.condition
                         ? compiled(*node.condition, variables, names, signals)
                         : Node{.action = find_level(variables[features_], node.action)});
    nodes_.back().yes = node.yes;
    nodes_.back().no = node.no;
  }
  history_ = History(signals, features_);
  pieces_.resize(signals.size());
}

RuleActor::Node RuleActor::compiled(const rules::Condition& condition,
                                    std::span<const Feature> variables,
                                    std::span<const std::string> names,
                                    std::vector<Signal>& signals) {
  Node node{.threshold = condition.threshold,
            .by_name = condition.kind == rules::Condition::Kind::kName,
            .if_missing = condition.if_missing};
  for (const rules::Term& term : condition.terms) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(names, term.piece.variable) - names.begin());
    if (place == names.size() || term.late != (place >= features_))
      fail("the rule reads {:.200}, which the task does not have", term.text());
    const Feature& variable = variables[place];
    const auto value_of = [&](const std::string& label) {
      return variable.top(find_level(variable, label));
    };
    for (const std::string& name : condition.names) node.members.push_back(value_of(name));
    if (place < features_) needed_ = std::max(needed_, place + 1);
    reads_rewards_ = reads_rewards_ || place > features_;
    const bool present = term.piece.kind == Piece::Kind::kCell;
    node.terms.emplace_back(present ? place : features_ + signals.size(), term.negated ? -1 : 1);
    if (present) continue;
    double usual = NAN;
    if (const auto* number = std::get_if<double>(&term.usual)) usual = *number;
    if (const auto* name = std::get_if<std::string>(&term.usual)) usual = value_of(*name);
    signals.push_back({place, term.piece.kind, term.piece.lag, static_cast<float>(usual)});
  }
  return node;
}

std::uint32_t RuleActor::act(const Teacher::Step& step) {
  const std::size_t given = step.observation.size();
  if (given < needed_ || given > features_)
    fail("the rules read {} features, and {} values were given", features_, given);
  if (reads_the_past()) {
    if (step.start) history_.clear();
    history_.advance(step.observation, step.action, step.reward, pieces_);
  }
  const Node* node = nodes_.data();
  while (!node->terms.empty()) {
    double sum = 0;
    for (const auto& [place, sign] : node->terms)
      sum += sign * (place < features_ ? step.observation[place] : pieces_[place - features_]);
    const bool answer = std::isnan(sum) ? node->if_missing
                        : node->by_name ? std::ranges::count(node->members, sum) > 0
                                        : sum <= node->threshold;
    node = &nodes_[answer ? node->yes : node->no];
  }
  return node->action;
}

}  // namespace peephole::refine
