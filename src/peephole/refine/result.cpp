#include "peephole/refine/result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <map>

#include "peephole/core/error.h"
#include "peephole/refine/level_rule.h"

namespace peephole::refine {

std::string Result::text(const Rule& rule) const {
  constexpr double kMinShown = 0.005;
  std::multimap<double, std::string_view, std::greater<>> shown;
  for (std::size_t action = 0; action < actions.size(); ++action) {
    if (rule.chances[action] >= kMinShown) shown.emplace(rule.chances[action], actions[action]);
  }
  std::vector<std::string> parts;
  for (const auto& [probability, name] : shown) {
    parts.push_back(shown.size() == 1 ? std::string(name)
                                      : fmt::format("{} {:.0f}%", name, 100 * probability));
  }
  if (parts.empty()) parts.emplace_back("any action");
  return fmt::format("{}: {}", rule.observation.text(features), fmt::join(parts, ", "));
}

void Result::set_rule(peephole::rules::Rule rule, std::size_t own_features) {
  actor.emplace(rule, std::span(features).first(own_features), actions, first_action);
  observed = own_features;
  tree = std::move(rule);
}

rules::Rule Result::rule() const { return tree ? *tree : rule_of_levels(*this); }

std::int64_t Result::act(std::span<const double> values, Random& random, double reward) const {
  if (actor) {
    std::vector<float> observation(values.size());
    for (std::size_t place = 0; place < std::min(values.size(), observed); ++place) {
      (void)features[place].level(values[place]);  // throws for a value that it cannot have
      observation[place] = static_cast<float>(std::clamp<double>(values[place], -FLT_MAX, FLT_MAX));
    }
    if (last_action && actor->reads_rewards() && !(std::abs(reward) <= FLT_MAX))
      fail("the rule reads past rewards, so it needs that of the step before");
    const std::int64_t action =
        first_action + actor->act({observation,
                                   {},
                                   !last_action,
                                   static_cast<float>(last_action.value_or(0)),
                                   actor->reads_rewards() ? static_cast<float>(reward) : 0});
    if (actor->reads_the_past()) last_action = action;
    return action;
  }
  if (values.size() != features.size()) {
    fail("the rules read {} features, and {} values were given", features.size(), values.size());
  }
  State state(values.size());
  std::ranges::transform(features, values, state.begin(), &Feature::level);
  const auto rule =
      std::ranges::find_if(rules, [&](const Rule& each) { return each.observation.holds(state); });
  return first_action + draw_action(rule == rules.end() ? std::span<const double>() : rule->chances,
                                    actions.size(), random);
}

std::uint32_t draw_action(std::span<const double> probabilities, std::size_t count,
                          Random& random) {
  if (probabilities.empty()) return static_cast<std::uint32_t>(random.below(count));
  std::uint32_t action = 0;
  for (double left = random.uniform(); action + 1 < count && left >= probabilities[action];
       ++action) {
    left -= probabilities[action];
  }
  return action;
}

}  // namespace peephole::refine
