#include "peephole/refine/designer.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace peephole::refine {
namespace {

/// The entropy of the side, times the visits.
double confusion(const std::array<double, 2>& visits) {
  double sum = 0;
  for (const double count : visits)
    sum -= count > 0 ? count * std::log(count / (visits[0] + visits[1])) : 0;
  return sum;
}

double confusion_left(const Crossing& visits) {
  return confusion(visits[0]) + confusion(visits[1]);
}

}  // namespace

Crossing crossing_of(const Question& question, std::span<const Example> examples) {
  Crossing by_answer{};
  for (const auto& [state, visits] : examples) {
    auto& sums = by_answer[question(state) ? 1 : 0];
    sums = {sums[0] + visits[0], sums[1] + visits[1]};
  }
  return by_answer;
}

double agreement(const Crossing& visits) {
  const double all = confusion({visits[0][0] + visits[1][0], visits[0][1] + visits[1][1]});
  return all > 0 ? std::max(0.0, 1 - (confusion_left(visits) / all)) : 0;
}

std::optional<Question> simulated_designer(const Proposal& proposal) {
  if (proposal.suggestions.empty()) return std::nullopt;
  return proposal.suggestions.front();
}

std::vector<Question> simple_questions(std::span<const Example> examples,
                                       std::span<const Feature> known) {
  constexpr std::size_t kMaxValues = 32;
  std::vector<Question> questions;
  for (std::size_t feature = 0; feature < known.size(); ++feature) {
    std::map<std::uint32_t, double> visits;
    for (const Example& example : examples)
      visits[example.state[feature]] += example.visits[0] + example.visits[1];
    if (visits.size() < 2) continue;
    std::vector<std::pair<std::uint32_t, double>> levels(visits.begin(), visits.end());
    if (known[feature].ordered()) {
      levels.pop_back();
      for (const auto& level : levels) questions.push_back(Question::above(feature, level.first));
      continue;
    }
    std::ranges::stable_sort(levels, std::greater(), &std::pair<std::uint32_t, double>::second);
    levels.resize(levels.size() == 2 ? 1 : std::min(levels.size(), kMaxValues));
    for (const auto& level : levels)
      questions.push_back(Question::among({feature}, {{level.first}}));
  }
  return questions;
}

bool divides(const Question& question, std::span<const Example> examples) {
  const auto yes = std::ranges::count_if(
      examples, [&](const Example& example) { return question(example.state); });
  return yes > 0 && yes < std::ssize(examples);
}

bool divide_alike(const Question& one, const Question& other, std::span<const Example> examples) {
  const auto equal = std::ranges::count_if(
      examples, [&](const Example& example) { return one(example.state) == other(example.state); });
  return equal == 0 || equal == std::ssize(examples);
}

std::optional<Question> by_majority(std::span<const Example> examples,
                                    std::vector<std::size_t> features) {
  std::map<State, double> leads;
  for (const auto& [state, visits] : examples) {
    State levels;
    for (const std::size_t feature : features) levels.push_back(state[feature]);
    leads[levels] += visits[1] - visits[0];
  }
  std::vector<State> members;
  for (const auto& [levels, lead] : leads) {
    if (lead > 0) members.push_back(levels);
  }
  if (members.empty() || members.size() == leads.size()) return std::nullopt;
  return Question::among(std::move(features), std::move(members));
}

std::vector<Question> most_informative(std::span<const Example> examples,
                                       std::span<const Feature> known) {
  std::vector<Question> questions = simple_questions(examples, known);
  for (std::size_t feature = 0; feature < known.size(); ++feature) {
    const auto set = known[feature].ordered() ? std::nullopt : by_majority(examples, {feature});
    if (set && set->members.size() > 1) questions.push_back(*set);
  }
  std::multimap<double, const Question*> ranked;
  for (const Question& question : questions)
    ranked.emplace(confusion_left(crossing_of(question, examples)), &question);
  std::vector<Question> best;
  for (const auto& entry : ranked) best.push_back(*entry.second);
  return best;
}

}  // namespace peephole::refine
