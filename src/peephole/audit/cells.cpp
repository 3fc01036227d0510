#include "peephole/audit/cells.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace peephole::audit {
namespace {

/// A difference below this share of the outcome's range is rounding.
constexpr double kRounding = 1e-9;

}  // namespace

LevelSums::LevelSums(const Weighted& weighted, const Outcome& judged_by)
    : data(weighted),
      outcome(judged_by),
      sums(data.log.observation.count() * data.variable.count() * data.log.action_count()) {
  const Decisions& log = data.log;
  const std::size_t levels = data.variable.count();
  const std::size_t actions = log.action_count();
  log.each([&](std::size_t step) {
    Sums& own =
        sums[(((log.observation.levels[step] * levels) + data.variable.levels[step]) * actions) +
             log.actions[step]];
    const double weight = data.weights[step];
    const double part = weight * outcome.values[step];
    own = {own.rows + 1,
           own.weight + weight,
           own.total + part,
           own.square_weight + (weight * weight),
           own.square_total + (weight * part),
           own.square_squares + (part * part)};
  });
}

Cells::Cells(const LevelSums& sums, Cut cut)
    : sums_(&sums),
      cut_(cut),
      actions_(sums.data.log.action_count()),
      shares_(2 * sums.data.log.observation.count()),
      cells_(shares_.size() * actions_) {
  const std::size_t levels = sums.data.variable.count();
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    const std::size_t group = index / actions_;
    LevelSums::Sums all;
    for (std::size_t level = 0; level < levels; ++level) {
      if (cut.side(level) != group % 2) continue;
      const LevelSums::Sums& own =
          sums.sums[(((group / 2 * levels) + level) * actions_) + (index % actions_)];
      all = {all.rows + own.rows,
             all.weight + own.weight,
             all.total + own.total,
             all.square_weight + own.square_weight,
             all.square_total + own.square_total,
             all.square_squares + own.square_squares};
    }
    if (all.rows == 0) continue;
    shares_[group] += all.rows / static_cast<double>(sums.data.log.count);
    const double mean = all.total / all.weight;
    const double squares =
        all.square_squares - (2 * mean * all.square_total) + (mean * mean * all.square_weight);
    // One more row with the observation's variance: a few equal rewards are no proof of no noise.
    const double prior =
        sums.outcome.variances[group / 2] * std::pow(all.square_weight / all.weight, 2);
    cells_[index] = {std::min(all.rows, static_cast<double>(sums.data.log.order.unit_count())),
                     all.weight, mean,
                     (std::max(squares, 0.0) + prior) / (all.weight * all.weight)};
  }
}

void Cells::cluster() {
  const Weighted& data = sums_->data;
  const Decisions& log = data.log;
  if (log.order.unit_count() == log.steps()) return;
  covariances_.assign(cells_.size() * actions_, 0);
  for (Cell& cell : cells_) cell.units = 0;
  // What the unit under way has in each cell, and the cells that it has been in.
  struct Part {
    double residual = 0;
    std::uint32_t visited = 0;
    std::uint32_t first_of_group = 0;
  };
  std::vector<Part> parts(cells_.size());
  for (std::size_t cell = 0; cell < parts.size(); ++cell)
    parts[cell].first_of_group = static_cast<std::uint32_t>(cell - (cell % actions_));
  std::vector<std::uint32_t> touched(cells_.size() + 1);
  for (std::size_t step = 0; step < log.steps();) {
    std::size_t count = 0;
    for (const std::uint32_t unit = log.order.units[step];
         step < log.steps() && log.order.units[step] == unit; ++step) {
      if (log.actions[step] == Decisions::kNone) continue;
      const std::size_t cell = (group_of(step) * actions_) + log.actions[step];
      parts[cell].residual +=
          data.weights[step] * (sums_->outcome.values[step] - cells_[cell].mean);
      touched[count] = static_cast<std::uint32_t>(cell);
      count += 1 - std::exchange(parts[cell].visited, 1);
    }
    for (const std::uint32_t cell : std::span(touched).first(count)) {
      // A cell is cleared at once, so a pair of cells is counted at whichever comes first.
      Part& own = parts[cell];
      for (std::size_t other = 0; other < actions_; ++other) {
        covariances_[(cell * actions_) + other] +=
            own.residual * parts[own.first_of_group + other].residual;
      }
      own.residual = own.visited = 0;
      ++cells_[cell].units;
    }
  }
}

double Cells::lead(std::size_t group, std::size_t action, std::size_t other) const {
  const double difference = mean(group, action) - mean(group, other);
  return std::abs(difference) > kRounding * sums_->outcome.range ? difference : 0;
}

double Cells::error(std::size_t group, std::size_t action, std::size_t other) const {
  const Cell& first = at(group, action);
  const Cell& second = at(group, other);
  double variance = first.variance + second.variance;
  if (!covariances_.empty()) {
    const auto covariance = [&](std::size_t one, std::size_t two) {
      return covariances_[(((group * actions_) + one) * actions_) + two] /
             (weight(group, one) * weight(group, two));
    };
    const double fewest = std::max(std::min(first.units, second.units), 2.0);
    const double clustered = covariance(action, action) + covariance(other, other) -
                             (2 * (covariance(action, other) + covariance(other, action)));
    variance = std::max(variance, clustered * fewest / (fewest - 1));
  }
  return std::sqrt(variance);
}

}  // namespace peephole::audit
