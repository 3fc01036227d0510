#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/core/settings.h"
#include "peephole/refine/representation.h"

namespace peephole::refine {

/// An observation, and what the policy does in it.
struct Rule {
  Observation observation;
  /// Of each action.
  std::vector<double> chances;
  std::uint64_t visits = 0;
  /// Those of its states in which the agent has acted.
  std::vector<State> states;
};

struct Split {
  /// How many episodes came before it.
  std::size_t episode = 0;
  std::string observation;
  std::string question;
  double gain = 0;
  /// The episode after which it was taken back, or 0.
  std::size_t merged = 0;
};

/// A representation and its policy, with the story of the run that found them.
struct Result {
  Overrides settings;
  std::vector<Feature> features;
  std::vector<std::string> actions;
  /// The task's own number for action 0.
  std::int64_t first_action = 0;
  std::vector<Rule> rules;
  /// Those in force, and those that were taken back.
  std::vector<Split> splits;
  std::vector<Split> merged;
  std::size_t proposals = 0;
  std::vector<double> returns;
  /// The mean return of the rules on further episodes.
  double final_return = 0;

  /// "velocity > 0: push right".
  [[nodiscard]] std::string text(const Rule& rule) const;
  /// The task's action for one value of each feature. It is random where no rule holds.
  [[nodiscard]] std::int64_t act(std::span<const double> values, Random& random) const;

  [[nodiscard]] std::string to_json() const;
  /// An Error names `source`.
  static Result from_json(std::string_view text, std::string_view source);
  static Result load(const std::filesystem::path& path);
};

/// An action's number, drawn with these probabilities, or among `count` equally if there are none.
[[nodiscard]] std::uint32_t draw_action(std::span<const double> probabilities, std::size_t count,
                                        Random& random);

}  // namespace peephole::refine
