#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/log/view.h"
#include "peephole/refine/question.h"

namespace peephole::refine {

/// In place of a split's number: what the agent saw from the start.
constexpr std::size_t kFromTheStart = std::numeric_limits<std::size_t>::max();

struct Condition {
  Question question;
  bool answer = true;
  /// The number of the split that asks it.
  std::size_t split = kFromTheStart;
};

/// The states that meet all of some conditions.
struct Observation {
  std::vector<Condition> conditions;

  [[nodiscard]] bool holds(const State& state) const;
  /// For people, with the cuts of a feature joined: "-0.3 < position <= 0.15 and velocity > 0".
  [[nodiscard]] std::string text(std::span<const Feature> known) const;
};

/// Observations that share out a task's states: those of the start, and what splits made of them.
/// One of the start exists only once a state of it has been met.
class Representation {
 public:
  /// `start` lists, with commas, features that are seen whole and questions that are answered.
  Representation(std::string_view start, std::span<const Feature> known);

  /// Takes in a state, which gets the next number.
  void meet(const State& state);

  /// The states of `observation` that answer yes become a new observation, the last.
  [[nodiscard]] Representation split(std::uint32_t observation, const Question& question,
                                     std::size_t number, std::span<const State> states) const;
  /// Without the question of split `number`. The splits made on the side of `kept` then divide both
  /// sides, and those on the other side are dropped.
  [[nodiscard]] Representation without(std::size_t number, bool kept,
                                       std::span<const State> states) const;

  [[nodiscard]] const std::vector<Observation>& observations() const { return observations_; }
  [[nodiscard]] const View& view() const { return view_; }
  /// The numbers of the splits in force, in ascending order.
  [[nodiscard]] std::vector<std::size_t> splits() const;

 private:
  [[nodiscard]] std::uint32_t find(const State& state) const;

  std::vector<std::size_t> whole_features_;
  std::vector<Question> questions_;
  std::vector<Observation> observations_;
  View view_;
};

}  // namespace peephole::refine
