#pragma once

#include <array>
#include <cmath>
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
#include "peephole/refine/rule_actor.h"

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
  /// Under `trees`, the standard error of the gain.
  std::optional<double> error;
};

/// The best rule that was found of some size, and its mean return with a 95% interval.
struct Size {
  peephole::rules::Rule rule;
  double mean_return = 0;
  std::array<double, 2> interval{};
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

  // The rest is of a `trees` search alone.
  /// The same policy as `rules`. Set both this and `actor` by `set_rule`.
  std::optional<peephole::rules::Rule> tree;
  /// How many of the features are the task's own. The rest are sums, differences and pieces.
  std::size_t observed = 0;
  /// By their number of rules, with that of the result among them.
  std::vector<Size> sizes;
  std::size_t steps = 0;
  std::array<double, 2> final_interval{};
  std::size_t final_episodes = 0;
  /// Those of them in which a mask forbade a rule's action, so that a random one was taken.
  std::size_t forbidden_episodes = 0;
  /// What `act` plays with, and what it last did. Copy the actor to play several episodes at once.
  mutable std::optional<RuleActor> actor;
  mutable std::optional<std::int64_t> last_action;

  void set_rule(peephole::rules::Rule rule, std::size_t own_features);
  /// `tree`, or the observations of a `levels` search made into one.
  [[nodiscard]] peephole::rules::Rule rule() const;

  /// "velocity > 0: push right".
  [[nodiscard]] std::string text(const Rule& rule) const;
  /// The task's action for one value of each feature. It is random where no rule holds. If the
  /// rule reads the past, the calls since `start_episode` are the episode, and `reward` is that of
  /// the step before.
  [[nodiscard]] std::int64_t act(std::span<const double> values, Random& random) const {
    return act(values, random, NAN);
  }
  [[nodiscard]] std::int64_t act(std::span<const double> values, Random& random,
                                 double reward) const;
  void start_episode() const { last_action.reset(); }

  [[nodiscard]] std::string to_json() const;
  /// An Error names `source`.
  static Result from_json(std::string_view text, std::string_view source);
  static Result load(const std::filesystem::path& path);
};

/// An action's number, drawn with these probabilities, or among `count` equally if there are none.
[[nodiscard]] std::uint32_t draw_action(std::span<const double> probabilities, std::size_t count,
                                        Random& random);

}  // namespace peephole::refine
