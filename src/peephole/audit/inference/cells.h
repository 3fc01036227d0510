#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/audit/inference/outcome.h"
#include "peephole/core/matrix.h"

namespace peephole::audit {

/// A variable, with the weights under which it is tested.
struct Weighted {
  const Decisions& log;
  const Variable& variable;
  std::span<const float> weights;
};

/// Weighted sums of an outcome for each observation, level and action, from which follow the cells
/// of every cut without another pass over the log.
class LevelSums {
 public:
  struct Sums {
    std::uint16_t observation = 0;
    std::uint16_t level = 0;
    std::uint8_t action = 0;
    double rows = 0;
    /// Of w and w y, then of w^2, w^2 y and w^2 y^2.
    double weight = 0;
    double total = 0;
    double square_weight = 0;
    double square_total = 0;
    double square_squares = 0;
  };

  LevelSums(const Weighted& weighted, const Outcome& judged_by);

  /// Only the observations in which some cut could test an action on both sides, numbered afresh.
  /// Their p-values are the same, and with many observations and actions, they are few.
  [[nodiscard]] LevelSums testable_part() const;

  const Weighted& data;
  const Outcome& outcome;
  /// Of the outcome, in each observation.
  std::vector<double> variances;
  /// Those that have rows, by observation, then action, then level.
  std::vector<Sums> sums;

 private:
  LevelSums(const LevelSums& whole, std::vector<double> own_variances, std::vector<Sums> own_sums);
};

/// q(z, a), the mean outcome of each action on each side of a cut, in each observation. A group is
/// 2 x the observation + the side.
class Cells {
 public:
  /// A cell with fewer units than this is not tested.
  static constexpr double kMinUnits = 5;

  /// Takes every row for a unit of its own, which can only understate the errors.
  Cells(const LevelSums& sums, Cut cut);
  /// Takes account of the rows that share a unit, in a pass over the log.
  void cluster();

  [[nodiscard]] Cut cut() const { return cut_; }
  [[nodiscard]] std::size_t actions() const { return actions_; }
  [[nodiscard]] std::size_t observations() const { return shares_.size() / 2; }
  [[nodiscard]] const LevelSums& sums() const { return *sums_; }
  /// Of all decisions.
  [[nodiscard]] double share(std::size_t group) const { return shares_[group]; }
  [[nodiscard]] double units(std::size_t group, std::size_t action) const {
    return at(group, action).units;
  }
  [[nodiscard]] bool testable(std::size_t group, std::size_t action) const {
    return units(group, action) >= kMinUnits;
  }
  [[nodiscard]] double mean(std::size_t group, std::size_t action) const {
    return at(group, action).mean;
  }
  [[nodiscard]] double weight(std::size_t group, std::size_t action) const {
    return at(group, action).weight;
  }
  /// How far one action's mean lies above another's, and the standard error of that, for which both
  /// must be testable.
  [[nodiscard]] double lead(std::size_t group, std::size_t action, std::size_t other) const;
  [[nodiscard]] double error(std::size_t group, std::size_t action, std::size_t other) const;
  [[nodiscard]] std::size_t group_of(std::size_t step) const {
    return (std::size_t{2} * sums_->data.log.observation.levels[step]) +
           cut_.side(sums_->data.variable.levels[step]);
  }

 private:
  struct Cell {
    double units = 0;
    double weight = 0;
    double mean = 0;
    /// Of the mean, if rows were independent.
    double variance = 0;
  };

  [[nodiscard]] const Cell& at(std::size_t group, std::size_t action) const {
    return cells_[(group * actions_) + action];
  }

  void fill(std::size_t group, std::size_t action, const LevelSums::Sums& all);

  const LevelSums* sums_;
  Cut cut_;
  std::size_t actions_;
  std::vector<double> shares_;
  std::vector<Cell> cells_;
  /// A row for each cell, by the other action, where a pair's sum is divided between its two
  /// orders. The cells with too few rows to test share the first row, which means nothing. Empty
  /// until `cluster`.
  Table<double> covariances_;
  std::vector<std::uint32_t> covariance_rows_;
};

}  // namespace peephole::audit
