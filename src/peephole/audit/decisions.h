#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "peephole/audit/options.h"
#include "peephole/audit/variable.h"
#include "peephole/log/ordering.h"

namespace peephole::audit {

/// A log in order, with a value for each step in each vector.
struct Decisions {
  /// The action of a step that is no decision: it was unavailable, or lacks its action or reward.
  /// Such a step is never tested, but keeps its place in the episode.
  static constexpr std::uint8_t kNone = 255;
  /// It can be dealt into three parts and into five.
  static constexpr std::size_t kLots = 15;

  Ordering order;
  std::vector<std::uint8_t> actions;
  std::vector<std::string> action_names;
  /// For each action.
  std::vector<double> costs;
  /// Less the cost. A missing one is the mean.
  std::vector<double> rewards;
  /// The observation's columns, each by itself and all together as cells. Real ones are left out of
  /// the cells where they would make too many.
  std::vector<Variable> parts;
  Variable observation;
  /// 1 / (the number of actions x the propensity), and 0 at kNone. Empty while none are known.
  std::vector<float> weights;
  /// What a row counts for in a test and in fitting a rule, whichever action was taken. Empty if
  /// all count alike.
  std::vector<float> stabilisers;
  /// Whether they differ by more than a tenth, as they do if the propensities really vary.
  bool uneven = false;
  /// Which half of the units a step is in, for what is fitted on one and used on the other.
  std::vector<std::uint8_t> halves;
  /// The same for finer parts.
  std::vector<std::uint8_t> lots;
  /// Whether the actions are levels of a quantity.
  bool dosed = false;

  std::size_t count = 0;
  std::size_t unavailable = 0;
  std::size_t incomplete = 0;
  /// Over decisions.
  double mean_reward = 0;
  double reward_deviation = 0;
  /// Before costs, if no reward is negative and some are positive.
  std::optional<double> mean_of_amounts;

  [[nodiscard]] std::size_t steps() const { return actions.size(); }
  [[nodiscard]] std::size_t action_count() const { return action_names.size(); }
  [[nodiscard]] double inverse_propensity(std::size_t step) const {
    return static_cast<double>(action_count()) * weights[step];
  }
  [[nodiscard]] double stabiliser(std::size_t step) const {
    return stabilisers.empty() ? 1 : stabilisers[step];
  }
  [[nodiscard]] bool sequential() const {
    return order.sequence_known && order.episodes.size() < steps();
  }

  template <typename Visit>
  void each(const Visit& visit) const {
    for (std::size_t step = 0; step < actions.size(); ++step) {
      if (actions[step] != kNone) visit(step);
    }
  }
};

/// Throws, naming the row or the column, for what cannot be audited.
[[nodiscard]] Decisions read_decisions(const DataFrame& frame, const Options& options,
                                       std::vector<std::string>& warnings);

}  // namespace peephole::audit
