#include "peephole/audit/inference/adjustment.h"

#include <algorithm>
#include <cmath>

#include "peephole/audit/inference/balance.h"
#include "peephole/audit/inference/outcome.h"
#include "peephole/audit/inference/propensities.h"
#include "peephole/core/error.h"

namespace peephole::audit {
namespace {

/// Without a time column, the rows' order stands for it, unless they were sorted by an outcome.
bool order_is_time(const Decisions& log, const Options& options) {
  if (!options.time.empty()) return true;
  std::size_t changes = 0;
  for (std::size_t step = 1; step < log.steps(); ++step)
    changes += log.actions[step] != log.actions[step - 1] ? 1 : 0;
  return log.weights.empty() && changes > 2 * log.action_count() &&
         !std::ranges::is_sorted(log.rewards) &&
         !std::ranges::is_sorted(log.rewards, std::greater());
}

/// `follows` flags the steps that are not the first of their episode.
void add_previous_step(const Decisions& log, const std::vector<bool>& follows,
                       Covariates& covariates) {
  std::size_t changes = 0;
  log.each([&](std::size_t step) {
    changes += follows[step] && log.actions[step] != log.actions[step - 1] ? 1 : 0;
  });
  // Where an episode keeps its action, its earlier steps come after the one real decision.
  if (50 * changes < log.count) return;
  covariates.add(
      [&](std::size_t step) { return follows[step] ? log.rewards[step - 1] : std::nan(""); });
  covariates.add_codes(
      [&](std::size_t step) {
        return follows[step] && log.actions[step - 1] != Decisions::kNone ? log.actions[step - 1]
                                                                          : std::nan("");
      },
      log.action_count());
}

void check_overlap(const Decisions& log, Matrix<const float> propensities, const Options& options,
                   std::vector<std::string>& warnings) {
  const float sure = log.dosed ? 0.85F : 0.95F;
  double share = 0;
  log.each([&](std::size_t step) { share += std::ranges::max(propensities[step]) > sure ? 1 : 0; });
  share /= static_cast<double>(log.count);
  if (log.dosed && share > 0.5) {
    fail(
        "in {:.0f}% of decisions, the other columns all but fix the level of {}, so the log cannot "
        "show what another level would have earned. It needs rows in which like cases got "
        "different levels. If a column was recorded after the decision, name it in --after.",
        100 * share, options.action);
  }
  if (share < 0.2) return;
  warnings.push_back(fmt::format(
      "In {:.0f}% of decisions the other columns all but fix the action, so what another action "
      "would have earned there rests on a model.",
      100 * share));
}

/// With two actions, a row's variance goes as 1 over the product of their probabilities, so that is
/// its best weight: the overlap weight. With more, a log lacks those of the actions not taken.
/// A logger whose probabilities were `estimated` from the columns is often surest where the lead is
/// greatest. The square root, which evens out the variances, weighs those rows down less.
void stabilise(bool estimated, Decisions& log) {
  if (log.action_count() != 2) return;
  log.stabilisers.resize(log.steps());
  log.each([&](std::size_t step) {
    const double chance = 1 / log.inverse_propensity(step);
    const double overlap = 4 * chance * std::max(1 - chance, 1e-3);
    log.stabilisers[step] = static_cast<float>(estimated ? std::sqrt(overlap) : overlap);
  });
  const float heaviest = std::ranges::max(log.stabilisers);
  log.each([&](std::size_t step) {
    log.uneven = log.uneven || log.stabilisers[step] < 0.9F * heaviest;
  });
}

/// Under true propensities, a model of what came before is the same under all actions. Returns the
/// variable at whose levels it is clearly not.
const Variable* unbalanced(const Scores& scores, std::vector<const Variable*> variables) {
  const Decisions& log = scores.log();
  if (scores.baseline().empty()) return nullptr;
  const bool by_unit = assigned_by_unit(log);
  variables.push_back(&log.observation);
  const auto found = std::ranges::find_if(variables, [&](const Variable* variable) {
    return balance(log, *variable, scores.baseline(), by_unit) <
           0.001 / static_cast<double>(variables.size());
  });
  return found == variables.end() ? nullptr : *found;
}

}  // namespace

void weigh_as_randomized(const Options& options, Decisions& log) {
  if (options.time.empty()) std::ranges::fill(log.order.periods, 0);
  log.weights = estimated_weights(log, constant_variable(log.steps()), nullptr);
}

Adjusted adjusted_scores(const DataFrame& frame, const Options& options,
                         std::span<const Variable* const> columns, double discount, Decisions& log,
                         const JobRunner& run, std::vector<std::string>& warnings) {
  Covariates covariates(log);
  for (const Variable& part : log.parts) covariates.add(frame.column(part.name));
  for (const Variable* column : columns) covariates.add(frame.column(column->name));
  if (order_is_time(log, options))
    covariates.add([&](std::size_t step) { return log.order.periods[step]; });
  std::vector<bool> follows(log.steps(), true);
  for (const Log::Episode& episode : log.order.episodes) follows[episode.first] = false;
  if (log.sequential()) add_previous_step(log, follows, covariates);

  Table<float> propensities;
  if (log.weights.empty()) {
    propensities = estimated_propensities(covariates, run);
    check_overlap(log, propensities, options, warnings);
    log.weights.resize(log.steps());
    log.each([&](std::size_t step) {
      log.weights[step] =
          1 / (static_cast<float>(log.action_count()) * propensities[step][log.actions[step]]);
    });
  }
  if (!options.constant_propensity) stabilise(propensities.rows() > 0, log);

  std::vector<std::vector<double>> outcomes{log.rewards};
  Adjusted all;
  if (discount > 0 && log.sequential()) {
    Outcome outcome = discounted_outcome(log, discount, /*with_hidden=*/true);
    std::ranges::transform(outcome.values, outcome.hidden, outcome.values.begin(), std::plus());
    outcomes.push_back(std::move(outcome.values));
    all.hidden = std::move(outcome.hidden);
  }
  const Variable* skewed = nullptr;
  for (std::vector<double>& outcome : outcomes) {
    Scores& scores = all.scores.emplace_back(log, std::move(outcome));
    if (propensities.rows() == 0 && skewed == nullptr) {
      scores.adjust(covariates, run);
      skewed = unbalanced(scores, {columns.begin(), columns.end()});
      if (skewed != nullptr) scores = Scores(log, scores.outcome());
    }
  }
  if (propensities.rows() > 0) Scores::adjust(all.scores, covariates, propensities, run);
  if (skewed != nullptr) {
    warnings.push_back(fmt::format(
        "What the columns predict of the reward differs between the actions{}, so the reward was "
        "not adjusted for them. Either the propensities do not hold there, or a column was "
        "recorded after the decision: name it in --after.",
        skewed->count() > 1 ? " at some values of " + skewed->name : ""));
  }
  return all;
}

}  // namespace peephole::audit
