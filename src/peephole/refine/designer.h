#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "peephole/refine/question.h"

namespace peephole::refine {

/// A state, and how many of its visits fell on each side of a proposed split.
struct Example {
  State state;
  std::array<double, 2> visits{};
};

/// "This observation hides two situations. Can you give me a feature that tells them apart?"
struct Proposal {
  std::size_t episode = 0;
  std::string observation;
  /// The evaluator's estimate, in discounted return. It may be optimistic, and is no test.
  double gain = 0;
  /// The best action on each side.
  std::array<std::string, 2> actions;
  std::vector<Feature> features;
  std::vector<Example> examples;
  /// Questions that agree with the sides, the best first. There may be none.
  std::vector<Question> suggestions;
};

/// Answers with the question to split by, or with nothing to decline.
using Designer = std::function<std::optional<Question>(const Proposal&)>;

/// Takes the first suggestion.
[[nodiscard]] std::optional<Question> simulated_designer(const Proposal& proposal);

/// Each cut of each ordered feature that divides the examples, and for the other features, each of
/// their 32 commonest values against the rest.
[[nodiscard]] std::vector<Question> simple_questions(std::span<const Example> examples,
                                                     std::span<const Feature> known);
/// Whether both answers occur among the examples.
[[nodiscard]] bool divides(const Question& question, std::span<const Example> examples);
/// Whether `features` have one of the values that lie mostly on the second side. Nothing if all or
/// none do. On every feature, this is the paper's simulated designer.
[[nodiscard]] std::optional<Question> by_majority(std::span<const Example> examples,
                                                  std::vector<std::size_t> features);
/// Questions on one feature, in the order of the information that they share with the sides.
[[nodiscard]] std::vector<Question> most_informative(std::span<const Example> examples,
                                                     std::span<const Feature> known);

}  // namespace peephole::refine
