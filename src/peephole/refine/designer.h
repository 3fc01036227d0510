#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/env/picture.h"
#include "peephole/refine/question.h"

namespace peephole::refine {

/// A state, and how many of its visits fell on each side of a proposed split.
struct Example {
  State state;
  std::array<double, 2> visits{};
};

/// A step of the log, on one side of a proposed split.
struct Moment {
  struct Step {
    State state;
    std::string action;
    double reward = 0;
  };

  /// Counted from 1.
  std::size_t episode = 0;
  std::size_t step = 0;
  /// The few that led up to it, and last its own.
  std::vector<Step> steps;
  /// Of the first visit to its state.
  Picture picture;
};

/// What a split by one question would bring.
struct Preview {
  /// On the scale of a proposal's gain.
  double gain = 0;
  /// The same from what has been tried alone, without optimism.
  double plain_gain = 0;
  /// Where the answer is no, and where it is yes.
  std::array<std::string, 2> actions;
  std::array<double, 2> visits{};
  /// The standard error of a gain that was measured.
  double gain_error = 0;
};

/// "This observation hides two situations. Can you give me a feature that tells them apart?"
struct Proposal {
  std::size_t episode = 0;
  std::string observation;
  /// Unless it is `measured`, an estimate in discounted return that may be optimistic.
  double gain = 0;
  /// The best action on each side.
  std::array<std::string, 2> actions;
  std::vector<Feature> features;
  std::vector<Example> examples;
  /// Questions that agree with the sides, the best first. There may be none.
  std::vector<Question> suggestions;
  std::array<std::vector<Moment>, 2> moments;
  /// Every present observation, with its likeliest action.
  std::vector<std::array<std::string, 2>> rules;
  /// Whether the same was declined before, on at most half the visits.
  bool repeated = false;
  /// It leaves the run as it is. Throws if the question does not divide the examples, or once the
  /// designer has answered.
  std::function<Preview(const Question&)> preview;
  /// Whether the gain was measured on fresh episodes, in return.
  bool measured = false;
  /// Its standard error then, which is infinite after one episode.
  double gain_error = 0;
  /// Where it is set, it reads a question that may cut at any number, and may name a sum, a
  /// difference or a piece of the past. Otherwise use `Question::parse`.
  std::function<Question(std::string_view)> parse;
  /// Where it is set, a designer who calls it and declines is asked nothing more.
  std::function<void()> finish;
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
/// Whether two questions put the examples in the same two groups.
[[nodiscard]] bool divide_alike(const Question& one, const Question& other,
                                std::span<const Example> examples);
/// Whether `features` have one of the values that lie mostly on the second side. Nothing if all or
/// none do. On every feature, this is the paper's simulated designer.
[[nodiscard]] std::optional<Question> by_majority(std::span<const Example> examples,
                                                  std::vector<std::size_t> features);
/// Questions on one feature, in the order of the information that they share with the sides.
[[nodiscard]] std::vector<Question> most_informative(std::span<const Example> examples,
                                                     std::span<const Feature> known);

/// Visits by an answer, then by the side.
using Crossing = std::array<std::array<double, 2>, 2>;
[[nodiscard]] Crossing crossing_of(const Question& question, std::span<const Example> examples);
/// The share of the side's entropy that the answer removes, from 0 to 1.
[[nodiscard]] double agreement(const Crossing& visits);

}  // namespace peephole::refine
