#include "peephole/audit/inference/propensities.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "peephole/core/matrix.h"
#include "peephole/core/threads.h"

namespace peephole::audit {
namespace {

/// The times that each action must have been taken in a stretch.
constexpr float kMinTaken = 5;

/// Bernstein's bound on a sum of terms with mean 0 lying this far out, on either side.
double tail_bound(double sum, double variance, double largest) {
  if (variance <= 0) return 1;
  return 2 * std::exp(-sum * sum / (2 * (variance + (largest * std::abs(sum) / 3))));
}

/// Turns the counts of one stratum, a row for each period, into weights.
void weigh_stretches(Matrix<float> counts) {
  const std::size_t actions = counts.columns();
  std::vector<float> left(actions);
  for (std::size_t period = 0; period < counts.rows(); ++period)
    std::ranges::transform(left, counts[period], left.begin(), std::plus());
  const auto tried = static_cast<float>(actions - std::ranges::count(left, 0));
  std::vector<float> taken(actions);
  for (std::size_t period = 0, first = 0; period < counts.rows(); ++period) {
    bool enough = true;
    for (std::size_t action = 0; action < actions; ++action) {
      taken[action] += counts[period][action];
      left[action] -= counts[period][action];
      enough = enough && (taken[action] + left[action] == 0 ||
                          std::min(taken[action], left[action]) >= kMinTaken);
    }
    if (!enough && period + 1 < counts.rows()) continue;
    const float total = std::reduce(taken.begin(), taken.end());
    for (float& count : taken) count = count > 0 ? total / (tried * count) : 0;
    for (; first <= period; ++first) std::ranges::copy(taken, counts[first].begin());
    std::ranges::fill(taken, 0);
  }
}

}  // namespace

std::vector<float> estimated_weights(const Decisions& log, const Variable& variable,
                                     const Variable* guide) {
  const std::size_t actions = log.action_count();
  const std::size_t cells = log.observation.count() * variable.count();
  // With fewer steps than strata, the guide would leave most of them one action.
  if (guide != nullptr && cells * guide->count() * actions > log.count) guide = nullptr;
  const std::size_t guides = guide == nullptr ? 1 : guide->count();
  const std::size_t periods =
      std::clamp<std::size_t>(2 * log.count / (cells * guides * actions), 1, kPeriods);
  const auto index = [&](std::size_t step) {
    const std::size_t cell =
        (log.observation.levels[step] * variable.count()) + variable.levels[step];
    const std::size_t stratum = (cell * guides) + (guide == nullptr ? 0 : guide->levels[step]);
    return (((stratum * periods) + (log.order.periods[step] * periods / kPeriods)) * actions) +
           log.actions[step];
  };
  Table<float> table(cells * guides * periods, actions);
  log.each([&](std::size_t step) { ++table.values()[index(step)]; });
  for (std::size_t stratum = 0; stratum < cells * guides; ++stratum)
    weigh_stretches(table.view().slice_rows(stratum * periods, periods));
  std::vector<float> weights(log.steps());
  log.each([&](std::size_t step) { weights[step] = table.values()[index(step)]; });
  return weights;
}

double agreement_with_propensities(const Decisions& log, const Variable& variable) {
  // Where the propensities hold, "this action was taken" over its propensity has the same mean at
  // every level. That is 1 unless the action is sometimes masked, so it is measured.
  const std::size_t actions = log.action_count();
  Table<double> sums(log.observation.count() * variable.count(), actions);
  Table<double> squares(variable.count(), actions);
  std::vector<double> visits(sums.rows());
  double largest = 0;
  log.each([&](std::size_t step) {
    const std::size_t cell =
        (log.observation.levels[step] * variable.count()) + variable.levels[step];
    const double weight = log.weights[step];
    ++visits[cell];
    sums[cell][log.actions[step]] += weight;
    squares[variable.levels[step]][log.actions[step]] += weight * weight;
    largest = std::max(largest, weight);
  });
  double least = 1;
  for (std::size_t action = 0; action < actions; ++action) {
    std::vector<double> excess(variable.count());
    std::vector<double> expected(variable.count());
    for (std::size_t first = 0; first < sums.rows(); first += variable.count()) {
      double sum = 0;
      double total = 0;
      for (std::size_t level = 0; level < variable.count(); ++level) {
        sum += sums[first + level][action];
        total += visits[first + level];
      }
      for (std::size_t level = 0; level < variable.count() && total > 0; ++level) {
        expected[level] += visits[first + level] * sum / total;
        excess[level] += sums[first + level][action] - (visits[first + level] * sum / total);
      }
    }
    double all_squares = 0;
    for (std::size_t level = 0; level < variable.count(); ++level)
      all_squares += squares[level][action];
    const double typical = all_squares / std::reduce(expected.begin(), expected.end());
    for (std::size_t level = 0; level < variable.count(); ++level) {
      least = std::min(
          least, tail_bound(excess[level],
                            std::max(squares[level][action], typical * expected[level]), largest));
    }
  }
  return least * static_cast<double>(actions * variable.count());
}

double agreement_with_propensities(const Decisions& log) {
  const std::size_t actions = log.action_count();
  std::vector<double> sums(actions);
  std::vector<double> squares(actions);
  log.each([&](std::size_t step) {
    sums[log.actions[step]] += log.weights[step];
    squares[log.actions[step]] += static_cast<double>(log.weights[step]) * log.weights[step];
  });
  const double expected = static_cast<double>(log.count) / static_cast<double>(actions);
  const double largest = std::ranges::max(log.weights);
  double least = 1;
  for (std::size_t action = 0; action < actions; ++action) {
    const double variance = squares[action] * std::max(1.0, expected / sums[action]);
    // An action that is sometimes masked falls short, so only an excess is evidence.
    least = std::min(least, tail_bound(std::max(sums[action] - expected, 0.0), variance, largest));
  }
  return least * static_cast<double>(actions);
}

namespace {

/// The logarithm of the p-value of "given the observation, the action does not depend on it".
double log_independence_of_action(const Decisions& log, const Variable& variable) {
  const std::size_t actions = log.action_count();
  Table<double> counts(log.observation.count() * variable.count(), actions);
  log.each([&](std::size_t step) {
    ++counts[(log.observation.levels[step] * variable.count()) + variable.levels[step]]
            [log.actions[step]];
  });
  double statistic = 0;
  double freedom = 0;
  for (std::size_t first = 0; first < counts.rows(); first += variable.count()) {
    std::vector<double> by_action(actions);
    std::vector<double> by_level(variable.count());
    for (std::size_t level = 0; level < variable.count(); ++level) {
      std::ranges::transform(by_action, counts[first + level], by_action.begin(), std::plus());
      by_level[level] = std::reduce(counts[first + level].begin(), counts[first + level].end());
    }
    const double total = std::reduce(by_level.begin(), by_level.end());
    const auto used = [](const std::vector<double>& sums) {
      return static_cast<double>(sums.size() - std::ranges::count(sums, 0));
    };
    if (total > 0) freedom += (used(by_action) - 1) * (used(by_level) - 1);
    for (std::size_t cell = 0; cell < actions * variable.count(); ++cell) {
      const double expected = by_level[cell / actions] * by_action[cell % actions];
      if (expected > 0)
        statistic +=
            std::pow(counts[first + (cell / actions)][cell % actions] - (expected / total), 2) *
            total / expected;
    }
  }
  // Chernoff's bound on Pearson's chi-square, whose logarithm cannot underflow.
  if (freedom == 0 || statistic <= freedom) return 0;
  return (freedom - statistic + (freedom * std::log(statistic / freedom))) / 2;
}

}  // namespace

std::vector<std::string> going_with_action(const Decisions& log,
                                           std::span<const Variable* const> columns) {
  std::vector<std::string> names;
  for (const Variable* column : columns) {
    if (log_independence_of_action(log, *column) <
        std::log(0.001 / static_cast<double>(columns.size())))
      names.push_back(column->name);
  }
  return names;
}

Variable logger_guide(const Decisions& log, std::span<const Variable* const> suspects,
                      std::size_t threads, std::vector<std::string>& left_out) {
  std::vector<std::pair<double, std::size_t>> evidence(suspects.size());
  each_job(suspects.size(), threads, [&](std::size_t index) {
    evidence[index] = {log_independence_of_action(log, *suspects[index]), index};
  });
  std::ranges::sort(evidence);
  // Leaves a few rows for each action at each of a candidate's levels.
  const std::size_t room =
      std::min<std::size_t>(log.count / (40 * log.observation.count() * log.action_count()), 4096);
  Variable guide = constant_variable(log.steps());
  for (const auto& [log_p, index] : evidence) {
    const Variable& column = *suspects[index];
    if (log_p >= std::log(0.001 / static_cast<double>(suspects.size()))) break;
    if (!guide.sources.empty() && guide.count() * column.count() > room) {
      left_out.push_back(column.name);
      continue;
    }
    for (std::size_t step = 0; step < log.steps(); ++step) {
      guide.levels[step] =
          static_cast<std::uint16_t>((guide.levels[step] * column.count()) + column.levels[step]);
    }
    guide.labels.resize(guide.count() * column.count());
    guide = compacted(std::move(guide), 4096);
    guide.sources.push_back(column.name);
  }
  return guide;
}

}  // namespace peephole::audit
