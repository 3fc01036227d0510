#include "peephole/audit/inference/cells.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

namespace peephole::audit {
namespace {

/// A difference below this share of the outcome's range is rounding.
constexpr double kRounding = 1e-9;

}  // namespace

LevelSums::LevelSums(const Weighted& weighted, const Outcome& judged_by)
    : data(weighted), outcome(judged_by), variances(judged_by.variances) {
  const Decisions& log = data.log;
  const std::size_t levels = data.variable.count();
  const std::size_t actions = log.action_count();
  // Places in `met`, counted from 1.
  std::vector<std::uint32_t> places(log.observation.count() * actions * levels);
  std::vector<Sums> met;
  // Spans, as the compiler would otherwise read each vector's address again at every step.
  const std::span taken(log.actions);
  const std::span cells(log.observation.levels);
  const std::span own_levels(data.variable.levels);
  const std::span values(outcome.values);
  const std::span weights = data.weights;
  for (std::size_t step = 0; step < taken.size(); ++step) {
    if (taken[step] == Decisions::kNone) continue;
    std::uint32_t& place =
        places[(((cells[step] * actions) + taken[step]) * levels) + own_levels[step]];
    if (place == 0) [[unlikely]] {
      met.push_back({cells[step], own_levels[step], taken[step]});
      place = static_cast<std::uint32_t>(met.size());
    }
    Sums& own = met[place - 1];
    const double weight = weights[step];
    const double part = weight * values[step];
    ++own.rows;
    own.weight += weight;
    own.total += part;
    own.square_weight += weight * weight;
    own.square_total += weight * part;
    own.square_squares += part * part;
  }
  sums.reserve(met.size());
  for (const std::uint32_t place : places) {
    if (place > 0) sums.push_back(met[place - 1]);
  }
}

LevelSums::LevelSums(const LevelSums& whole, std::vector<double> own_variances,
                     std::vector<Sums> own_sums)
    : data(whole.data),
      outcome(whole.outcome),
      variances(std::move(own_variances)),
      sums(std::move(own_sums)) {}

LevelSums LevelSums::testable_part() const {
  Table<double> rows(variances.size(), data.log.action_count());
  for (const Sums& own : sums) rows[own.observation][own.action] += own.rows;
  std::vector<double> kept_variances;
  std::vector<std::optional<std::uint16_t>> numbers(variances.size());
  for (std::size_t seen = 0; seen < variances.size(); ++seen) {
    if (std::ranges::max(rows[seen]) < 2 * Cells::kMinUnits) continue;
    numbers[seen] = static_cast<std::uint16_t>(kept_variances.size());
    kept_variances.push_back(variances[seen]);
  }
  std::vector<Sums> kept;
  for (const Sums& own : sums) {
    if (const auto number = numbers[own.observation]) kept.emplace_back(own).observation = *number;
  }
  return {*this, std::move(kept_variances), std::move(kept)};
}

Cells::Cells(const LevelSums& sums, Cut cut)
    : sums_(&sums),
      cut_(cut),
      actions_(sums.data.log.action_count()),
      shares_(2 * sums.variances.size()),
      cells_(shares_.size() * actions_) {
  for (auto next = sums.sums.begin(); next != sums.sums.end();) {
    const LevelSums::Sums& first = *next;
    std::array<LevelSums::Sums, 2> sides{};
    for (; next != sums.sums.end() && next->observation == first.observation &&
           next->action == first.action;
         ++next) {
      LevelSums::Sums& all = sides[cut.side(next->level)];
      all.rows += next->rows;
      all.weight += next->weight;
      all.total += next->total;
      all.square_weight += next->square_weight;
      all.square_total += next->square_total;
      all.square_squares += next->square_squares;
    }
    for (const std::size_t side : {0, 1}) {
      if (sides[side].rows > 0)
        fill((std::size_t{2} * first.observation) + side, first.action, sides[side]);
    }
  }
}

void Cells::fill(std::size_t group, std::size_t action, const LevelSums::Sums& all) {
  const LevelSums& sums = *sums_;
  shares_[group] += all.rows / static_cast<double>(sums.data.log.count);
  const double mean = all.total / all.weight;
  const double squares =
      all.square_squares - (2 * mean * all.square_total) + (mean * mean * all.square_weight);
  // One more row with the observation's variance: a few equal rewards are no proof of no noise.
  const double prior = sums.variances[group / 2] * std::pow(all.square_weight / all.weight, 2);
  cells_[(group * actions_) + action] = {
      std::min(all.rows, static_cast<double>(sums.data.log.order.unit_count())), all.weight, mean,
      (std::max(squares, 0.0) + prior) / (all.weight * all.weight)};
}

void Cells::cluster() {
  const Weighted& data = sums_->data;
  const Decisions& log = data.log;
  if (log.order.unit_count() == log.steps()) return;
  std::uint32_t rows = 1;
  covariance_rows_.clear();
  for (Cell& cell : cells_)
    covariance_rows_.push_back(std::exchange(cell.units, 0) >= kMinUnits ? rows++ : 0);
  covariances_ = Table<double>(rows, actions_);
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
      if (const std::uint32_t row = covariance_rows_[cell]; row > 0) {
        for (std::size_t other = 0; other < actions_; ++other)
          covariances_[row][other] += own.residual * parts[own.first_of_group + other].residual;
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
  if (!covariance_rows_.empty()) {
    const auto covariance = [&](std::size_t one, std::size_t two) {
      return covariances_[covariance_rows_[(group * actions_) + one]][two] /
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
