#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "peephole/audit/inference/covariates.h"

namespace peephole::audit {

/// For each decision, the probability of each action, by models fitted on other units. None is
/// below `least_probability`.
[[nodiscard]] Table<float> estimated_propensities(const Covariates& covariates,
                                                  const JobRunner& run);
[[nodiscard]] float least_probability(std::size_t actions);

/// Doubly robust scores: for each decision and action, a model's expected outcome, plus for the
/// action taken the model's error over its propensity. Their mean over any rows that are chosen by
/// what was known before is what the action earns there, if either model is right.
class Scores {
 public:
  /// With no model but each action's mean. `log` must outlive it.
  Scores(const Decisions& log, std::vector<double> outcome);

  /// For known propensities, where a model only lowers the variance: one serves all actions.
  void adjust(const Covariates& covariates, const JobRunner& run);
  /// For estimated ones, which the model of each action's outcome reads too. It takes several
  /// outcomes at once, to keep more threads busy.
  static void adjust(std::span<Scores> all, Covariates covariates, Matrix<const float> propensities,
                     const JobRunner& run);

  [[nodiscard]] double operator()(std::size_t step, std::size_t action) const {
    const double mean = expected(step, action);
    if (action != log_->actions[step]) return mean;
    return mean + (log_->inverse_propensity(step) * (outcome_[step] - mean));
  }
  [[nodiscard]] const Decisions& log() const { return *log_; }
  [[nodiscard]] const std::vector<double>& outcome() const { return outcome_; }
  /// For each step, what can be taken from its outcome whatever the action. With two actions, the
  /// weighted rest then gives the same lead as the scores do. Empty without a model.
  [[nodiscard]] const std::vector<double>& baseline() const { return baseline_; }

 private:
  [[nodiscard]] double expected(std::size_t step, std::size_t action) const {
    if (by_action_.rows() > 0) return centre_ + (spread_ * by_action_[step][action]);
    return offsets_[action] + (baseline_.empty() ? 0 : baseline_[step]);
  }
  void find_offsets();
  [[nodiscard]] Target target() const;

  const Decisions* log_;
  std::vector<double> outcome_;
  /// The models work on the outcome less `centre_`, over `spread_`.
  double centre_ = 0;
  double spread_ = 0;
  std::vector<double> baseline_;
  std::vector<double> offsets_;
  Table<float> by_action_;
};

}  // namespace peephole::audit
