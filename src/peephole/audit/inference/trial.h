#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "peephole/audit/inference/inference.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// What one variable was found to be worth.
struct Trial {
  /// All but `significant`, `leak`, `projected_gain` and `examples`.
  Finding finding;
  Cut cut;
  /// The observations in which the action changes, the strongest first.
  std::vector<Contrast> rules;
  /// For each outcome.
  std::vector<double> bounds;
};

/// Tests variables on one log. Several threads may use it at once.
class Tester {
 public:
  static constexpr double kLevel = 0.05;
  static constexpr double kLongRun = 0.9;

  /// `outcomes` are at the discount given, or else at 0 and, if there are episodes, at kLongRun.
  /// `immediate` says whether the first is at 0. `guide` is as in `estimated_weights`. Unless it is
  /// `robust`, cuts are chosen and withdrawn as in release 0.1.
  Tester(const Decisions& log, std::vector<Outcome> outcomes, bool immediate, const Variable* guide,
         bool robust);

  /// With `briefly`, only the p-value and the gain are sound. With `only`, no other cut is tried.
  [[nodiscard]] Trial operator()(const Variable& variable, bool briefly = false,
                                 std::optional<Cut> only = {}) const;
  /// The log's, stabilised within each of the variable's levels, or else estimated. They may be
  /// held in `scratch`.
  [[nodiscard]] std::span<const float> weights(const Variable& variable,
                                               std::vector<float>& scratch) const;
  [[nodiscard]] const Outcome& first_outcome() const { return outcomes_.front(); }
  /// Whether a discount was given, or the action clearly changes later rewards in some observation.
  [[nodiscard]] bool later_rewards_count() const;

 private:
  struct Search;
  /// A cut, with what its p-value is multiplied by. The inverses of those sum to 1.
  using Tried = std::pair<Cut, double>;

  [[nodiscard]] std::vector<Tried> tried_cuts(const Variable& variable) const;
  [[nodiscard]] Search search(const LevelSums& sums, std::span<const Tried> cuts) const;
  [[nodiscard]] double bound(const LevelSums& sums, std::span<const Cut> cuts) const;
  /// The discounted rest of the rewards at 0, and otherwise the reward that many steps later.
  [[nodiscard]] const Outcome& later(std::size_t delay) const;
  /// Withdraws the evidence of each observation in which later rewards undo the immediate lead.
  void veto(Search& immediate) const;
  /// The same where what cut-offs hide undoes most of the discounted lead.
  void veto_by_hidden(Search& long_run) const;

  static constexpr std::size_t kDelays = 5;

  const Decisions& log_;
  const Variable* guide_;
  bool immediate_;
  bool robust_;
  std::vector<Outcome> outcomes_;
  std::vector<float> weights_;
  Bounds bounds_;
  /// Of the last outcome, unless nothing is hidden.
  std::optional<Outcome> hidden_;
  /// Each is made when it is first needed.
  mutable std::array<std::optional<Outcome>, kDelays + 1> later_;
  mutable std::array<std::once_flag, kDelays + 1> later_made_;
};

}  // namespace peephole::audit
