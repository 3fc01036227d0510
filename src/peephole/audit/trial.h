#pragma once

#include <optional>
#include <vector>

#include "peephole/audit/inference.h"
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

  /// `guide` is as in `estimated_weights`.
  Tester(const Decisions& log, std::optional<double> discount, const Variable* guide);

  /// With `briefly`, only the p-value and the gain are sound.
  [[nodiscard]] Trial operator()(const Variable& variable, bool briefly = false) const;
  /// The given ones, or those that `scratch` is filled with.
  [[nodiscard]] std::span<const float> weights(const Variable& variable,
                                               std::vector<float>& scratch) const;
  [[nodiscard]] const Outcome& first_outcome() const { return outcomes_.front(); }

 private:
  struct Search;

  [[nodiscard]] Search search(const LevelSums& sums, std::span<const Cut> cuts) const;
  [[nodiscard]] double bound(const LevelSums& sums, std::span<const Cut> cuts) const;
  /// Withdraws the evidence of each observation in which later rewards undo the immediate lead.
  void veto(Search& immediate, const Cells& long_run) const;

  const Decisions& log_;
  const Variable* guide_;
  bool immediate_;
  /// At the discount given, or else at 0 and, if there are episodes, at kLongRun.
  std::vector<Outcome> outcomes_;
  Bounds bounds_;
};

}  // namespace peephole::audit
