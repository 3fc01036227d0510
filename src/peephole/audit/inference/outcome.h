#pragma once

#include <cstddef>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// What each step's action is judged by, less its mean.
struct Outcome {
  Outcome(std::vector<double> uncentred, const Decisions& log);

  std::vector<double> values;
  /// For each observation.
  std::vector<double> variances;
  /// The greatest less the least.
  double range = 0;
  /// What `hidden_by_cut_offs` gives, which `values` lack. Empty if it was not asked for.
  std::vector<double> hidden;
};

/// The reward, and the discounted sum of later rewards with each later action's regret added back,
/// so that it is what the action is worth if good ones follow. Regrets come from a model on the
/// last two observations and the last action, fitted on the other half of the units.
/// `with_hidden` needs weights.
[[nodiscard]] Outcome discounted_outcome(const Decisions& log, double gamma,
                                         bool with_hidden = false);

/// The reward `delay` steps later. It is 0 after a terminal state, and the mean after a cut-off.
[[nodiscard]] Outcome later_reward(const Decisions& log, std::size_t delay);

/// Numbers each step's previous observation, previous action and observation, from 0.
[[nodiscard]] std::vector<std::uint32_t> short_histories(const Decisions& log);

}  // namespace peephole::audit
