#include "peephole/refine/representation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "peephole/core/error.h"

namespace peephole::refine {
namespace {

/// The levels from `low` to `high` inclusive.
std::string range_text(const Feature& feature, std::size_t low, std::size_t high) {
  if (low == high && feature.kind == Feature::Kind::kWhole) {
    return fmt::format("{} = {}", feature.name, feature.labels[low]);
  }
  if (high + 1 == feature.levels())
    return fmt::format("{} > {}", feature.name, feature.top(low - 1));
  if (low == 0) return fmt::format("{} <= {}", feature.name, feature.top(high));
  return fmt::format("{} < {} <= {}", feature.top(low - 1), feature.name, feature.top(high));
}

}  // namespace

bool Observation::holds(const State& state) const {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    return condition.question(state) == condition.answer;
  });
}

std::string Observation::text(std::span<const Feature> known) const {
  std::vector<std::string> parts;
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> ranges;
  for (const auto& [question, answer, split] : conditions) {
    const std::size_t feature = question.features[0];
    const bool one_level = answer && question.features.size() == 1 && question.members.size() == 1;
    if (!question.is_cut() && !(one_level && known[feature].ordered())) {
      parts.push_back(question.text(known, answer));
      continue;
    }
    auto& [low, high] = ranges.try_emplace(feature, 0, known[feature].levels() - 1).first->second;
    if (one_level) {
      low = high = question.members[0][0];
    } else if (answer) {
      low = std::max<std::size_t>(low, question.level + 1);
    } else {
      high = std::min<std::size_t>(high, question.level);
    }
  }
  for (const auto& [feature, range] : ranges) {
    if (known[feature].levels() == 1) continue;
    parts.push_back(range_text(known[feature], range.first, range.second));
  }
  return parts.empty() ? "always" : fmt::format("{}", fmt::join(parts, " and "));
}

Representation::Representation(std::string_view start, std::span<const Feature> known) {
  for (const std::string_view term : parts_of(start, ",")) {
    if (term.empty()) continue;
    try {
      if (term.find_first_of("<>={") == std::string_view::npos) {
        whole_features_.push_back(find_feature(known, term));
      } else {
        questions_.push_back(Question::parse(term, known));
      }
    } catch (const Error& error) {
      fail("refine.start: {}", error.what());
    }
  }
}

std::uint32_t Representation::find(const State& state) const {
  const auto found = std::ranges::find_if(
      observations_, [&](const Observation& observation) { return observation.holds(state); });
  return static_cast<std::uint32_t>(found - observations_.begin());
}

void Representation::meet(const State& state) {
  view_.of_state.push_back(find(state));
  if (view_.of_state.back() < observations_.size()) return;
  std::vector<Condition>& conditions = observations_.emplace_back().conditions;
  for (const std::size_t feature : whole_features_) {
    conditions.push_back({Question::among({feature}, {{state[feature]}})});
  }
  for (const Question& question : questions_) conditions.push_back({question, question(state)});
  view_.count = observations_.size();
}

Representation Representation::split(std::uint32_t observation, const Question& question,
                                     std::size_t number, std::span<const State> states) const {
  Representation result = *this;
  result.observations_.push_back(observations_[observation]);
  result.observations_[observation].conditions.push_back({question, false, number});
  result.observations_.back().conditions.push_back({question, true, number});
  for (std::size_t state = 0; state < states.size(); ++state) {
    std::uint32_t& seen = result.view_.of_state[state];
    if (seen == observation && question(states[state]))
      seen = static_cast<std::uint32_t>(view_.count);
  }
  ++result.view_.count;
  return result;
}

Representation Representation::without(std::size_t number, bool kept,
                                       std::span<const State> states) const {
  Representation result = *this;
  result.observations_.clear();
  for (Observation observation : observations_) {
    const auto asked = std::ranges::find(observation.conditions, number, &Condition::split);
    if (asked != observation.conditions.end()) {
      if (asked->answer != kept) continue;
      observation.conditions.erase(asked);
    }
    result.observations_.push_back(std::move(observation));
  }
  result.view_.count = result.observations_.size();
  std::ranges::transform(states, result.view_.of_state.begin(),
                         [&](const State& state) { return result.find(state); });
  return result;
}

std::vector<std::size_t> Representation::splits() const {
  std::set<std::size_t> numbers;
  for (const Observation& observation : observations_) {
    for (const Condition& condition : observation.conditions) numbers.insert(condition.split);
  }
  numbers.erase(kFromTheStart);
  return {numbers.begin(), numbers.end()};
}

}  // namespace peephole::refine
