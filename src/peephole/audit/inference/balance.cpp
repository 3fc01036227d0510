#include "peephole/audit/inference/balance.h"

#include <algorithm>
#include <cmath>

#include "peephole/audit/inference/means.h"
#include "peephole/core/matrix.h"

namespace peephole::audit {
namespace {

/// Steps x actions.
constexpr std::size_t kMaxBalanced = 200'000;

/// Its mean is 0 whatever was known before.
double surplus(const Decisions& log, std::size_t step, std::size_t action) {
  return (log.actions[step] == action ? log.inverse_propensity(step) : 0) - 1;
}

}  // namespace

bool assigned_by_unit(const Decisions& log) {
  ClusteredMean taken;
  log.each([&](std::size_t step) { taken.add(log.order.units[step], surplus(log, step, 0)); });
  return log.order.unit_count() < log.steps() &&
         taken.variance() > 1.5 * taken.independent_variance();
}

double balance(const Decisions& log, const Variable& variable, std::span<const double> values,
               bool by_unit) {
  const std::size_t actions = log.action_count();
  const std::size_t steps = std::min(log.steps(), kMaxBalanced / actions);
  std::vector<double> counts(variable.count());
  std::vector<double> means(variable.count());
  for (std::size_t step = 0; step < steps; ++step) {
    if (log.actions[step] == Decisions::kNone) continue;
    const std::size_t level = variable.levels[step];
    means[level] += (values[step] - means[level]) / ++counts[level];
  }
  // For each level and action: the sum, its variance, and the part of the unit under way.
  struct Sums {
    double total = 0;
    double variance = 0;
    double own = 0;
    std::size_t unit = 0;
  };
  Table<Sums> sums(variable.count(), actions);
  for (std::size_t step = 0; step < steps; ++step) {
    if (log.actions[step] == Decisions::kNone) continue;
    const std::size_t level = variable.levels[step];
    const std::size_t unit = by_unit ? log.order.units[step] : step;
    for (std::size_t action = 0; action < actions; ++action) {
      Sums& cell = sums[level][action];
      const double term = surplus(log, step, action) * (values[step] - means[level]);
      if (std::exchange(cell.unit, unit) != unit) cell.own = 0;
      cell.variance += term * ((2 * cell.own) + term);
      cell.own += term;
      cell.total += term;
    }
  }
  double largest = 0;
  for (std::size_t level = 0; level < variable.count(); ++level) {
    // With few rows of each action, the variance is no guide.
    if (counts[level] < 30 * static_cast<double>(actions)) continue;
    for (const Sums& cell : sums[level]) {
      if (cell.variance > 0) largest = std::max(largest, cell.total * cell.total / cell.variance);
    }
  }
  return 2 * std::exp(-largest / 2) * static_cast<double>(sums.values().size());
}

double balance_by_unit(const Decisions& log, const Variable& variable) {
  const Variable whole = constant_variable(log.steps());
  std::vector<double> flags(std::min(log.steps(), kMaxBalanced));
  double least = 1;
  for (std::size_t level = 0; level < variable.count(); ++level) {
    for (std::size_t step = 0; step < flags.size(); ++step)
      flags[step] = variable.levels[step] == level ? 1 : 0;
    least = std::min(least, balance(log, whole, flags, true));
  }
  return least * static_cast<double>(variable.count());
}

}  // namespace peephole::audit
