#include "peephole/audit/inference/scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace peephole::audit {
namespace {

/// The rows that a model learns from. With known propensities, more would only trim the variance
/// a little. With estimated ones, the models' errors are a bias, which must fall as the log grows.
constexpr std::size_t kRowsForVariance = 12'000;
constexpr std::size_t kRowsForBias = 100'000;
/// Past this many, each action's log odds would crowd the outcome's model.
constexpr std::size_t kMaxOddsRead = 8;

}  // namespace

float least_probability(std::size_t actions) { return 0.04F / static_cast<float>(actions); }

Table<float> estimated_propensities(const Covariates& covariates, const JobRunner& run) {
  const Decisions& log = covariates.log();
  const std::size_t actions = log.action_count();
  Table<float> chances(log.steps(), actions);
  // Each action against the rest. Of two, one says it all.
  const std::size_t first = actions == 2 ? 1 : 0;
  std::vector<Target> taken;
  for (std::size_t action = first; action < actions; ++action)
    taken.emplace_back(
        [&, action](std::size_t step) { return log.actions[step] == action ? 1.0F : 0.0F; });
  const std::vector<Table<float>> odds = cross_fitted(
      covariates, taken, {BoostedModel::Loss::kLogistic, 2 * kRowsForBias / actions}, run);
  for (std::size_t action = first; action < actions; ++action) {
    log.each([&](std::size_t step) {
      chances[step][action] =
          1 / (1 + std::exp(-std::clamp(odds[action - first][step][0], -30.0F, 30.0F)));
    });
  }
  log.each([&](std::size_t step) {
    const std::span<float> own = chances[step];
    if (actions == 2) own[0] = 1 - own[1];
    const float total = std::reduce(own.begin(), own.end());
    const float least = least_probability(actions);
    for (float& chance : own) chance = std::clamp(chance / total, least, 1 - least);
  });
  return chances;
}

Scores::Scores(const Decisions& log, std::vector<double> outcome)
    : log_(&log), outcome_(std::move(outcome)) {
  double seen = 0;
  log.each([&](std::size_t step) {
    const double offset = outcome_[step] - centre_;
    centre_ += offset / ++seen;
    spread_ += offset * (outcome_[step] - centre_);
  });
  spread_ = std::sqrt(spread_ / seen);
  find_offsets();
}

void Scores::find_offsets() {
  offsets_.assign(log_->action_count(), 0);
  std::vector<double> weights(offsets_.size());
  log_->each([&](std::size_t step) {
    const std::size_t action = log_->actions[step];
    const double rest = outcome_[step] - (baseline_.empty() ? 0 : baseline_[step]);
    weights[action] += log_->weights[step];
    offsets_[action] += (rest - offsets_[action]) * (log_->weights[step] / weights[action]);
  });
}

Target Scores::target() const {
  return
      [this](std::size_t step) { return static_cast<float>((outcome_[step] - centre_) / spread_); };
}

void Scores::adjust(const Covariates& covariates, const JobRunner& run) {
  if (spread_ == 0) return;
  const Table<float> means = std::move(
      cross_fitted(covariates, std::array{target()}, {.sample = kRowsForVariance}, run)[0]);
  // A model that explains next to nothing would only add its own noise.
  double squares = 0;
  log_->each([&](std::size_t step) {
    squares += std::pow(((outcome_[step] - centre_) / spread_) - means[step][0], 2);
  });
  if (squares > 0.995 * static_cast<double>(log_->count)) return;
  baseline_.resize(outcome_.size());
  log_->each([&](std::size_t step) { baseline_[step] = spread_ * means[step][0]; });
  find_offsets();
}

void Scores::adjust(std::span<Scores> all, Covariates covariates, Matrix<const float> propensities,
                    const JobRunner& run) {
  const Decisions& log = covariates.log();
  const std::size_t actions = log.action_count();
  for (std::size_t action = 1; action < actions && actions <= kMaxOddsRead; ++action) {
    covariates.add([=, &log](std::size_t step) {
      if (log.actions[step] == Decisions::kNone) return std::nan("");
      return std::log(static_cast<double>(propensities[step][action]) / propensities[step][0]);
    });
  }
  covariates.add_codes([&](std::size_t step) { return log.actions[step]; }, actions);
  std::vector<Target> targets;
  for (const Scores& own : all) {
    if (own.spread_ != 0) targets.push_back(own.target());
  }
  std::vector<Table<float>> means =
      cross_fitted(covariates, targets, {.sample = kRowsForBias, .variants = actions}, run);
  auto next = means.begin();
  for (Scores& own : all) {
    if (own.spread_ == 0) continue;
    own.by_action_ = std::move(*next++);
    own.baseline_.resize(log.steps());
    log.each([&](std::size_t step) {
      for (std::size_t action = 0; action < actions; ++action) {
        own.baseline_[step] += own.spread_ * own.by_action_[step][action] *
                               (1 - propensities[step][action]) / static_cast<double>(actions - 1);
      }
    });
  }
}

}  // namespace peephole::audit
