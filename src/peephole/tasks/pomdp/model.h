#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/old_names.h"

namespace peephole::pomdp {

/// In place of an index: every one, which a file writes as `*`.
constexpr std::uint32_t kEvery = ~std::uint32_t{0};

/// The outcomes of a distribution that can happen, in ascending order.
struct Probabilities {
  std::vector<std::uint32_t> outcomes;
  /// The probability of each outcome or an earlier one. The last is 1.
  std::vector<double> cumulative;

  [[nodiscard]] double chance(std::size_t place) const {
    return cumulative[place] - (place == 0 ? 0 : cumulative[place - 1]);
  }
  [[nodiscard]] std::uint32_t draw(Random& random) const;
  bool operator==(const Probabilities&) const = default;
};

/// A distribution for each action and state. Those that one line of the file gave are stored once.
struct ProbabilityTable {
  std::size_t states = 0;
  std::vector<std::uint32_t> numbers;
  std::vector<Probabilities> distinct;

  [[nodiscard]] const Probabilities& operator()(std::size_t action, std::size_t state) const {
    return distinct[numbers[(action * states) + state]];
  }
};

/// Rewards as the file gave them, wildcards and all: as a table they would need actions x states x
/// states x observations numbers.
class Rewards {
 public:
  /// The action, the state, the next state and the observation.
  using Key = std::array<std::uint32_t, 4>;

  /// Overrides all that was set before, where they overlap.
  void set(const Key& key, double reward);
  /// 0 if none was set.
  [[nodiscard]] double operator()(const Key& key) const;
  [[nodiscard]] bool depend_on_the_observation() const;
  /// On the next state or the observation.
  [[nodiscard]] bool depend_on_the_outcome() const;
  /// For each state, whether some reward is set for it alone.
  [[nodiscard]] std::vector<bool> single_out(std::size_t states) const;
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    double reward;
    std::size_t order;
  };

  std::map<Key, Entry> entries_;
  /// Each way of placing wildcards that is in use, with a bit for each place in the key.
  std::vector<unsigned> patterns_;
  std::size_t count_ = 0;
};

/// A finite POMDP. Costs are stored as negative rewards.
struct Model {
  double discount = 1;
  std::vector<std::string> states;
  std::vector<std::string> actions;
  std::vector<std::string> observations;
  Probabilities start;
  ProbabilityTable transitions;
  /// By the action and the state that it led to.
  ProbabilityTable sights;
  Rewards rewards;

  /// The mean over next states and observations.
  [[nodiscard]] double expected_reward(std::uint32_t action, std::uint32_t state) const;
};

/// The best expected return from the start for an agent that sees the state, by value iteration:
/// over `horizon` steps at a discount of 1, and otherwise without end. No memory can do better.
[[nodiscard]] double state_visible_value(const Model& model, std::size_t horizon);

}  // namespace peephole::pomdp
