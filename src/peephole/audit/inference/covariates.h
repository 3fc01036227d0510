#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "peephole/audit/decisions.h"
#include "peephole/audit/inference/boosting.h"
#include "peephole/audit/job_runner.h"

namespace peephole::audit {

/// What was known before each decision, as the features of a model. It copies no column, so what
/// it is given must outlive it.
class Covariates {
 public:
  explicit Covariates(const Decisions& log) : log_(log) {}

  void add(const Series& column);
  /// A number for each step, NaN where missing.
  void add(std::function<double(std::size_t)> value_at);
  /// A code below `count`.
  void add_codes(std::function<double(std::size_t)> code_at, std::size_t count);

  [[nodiscard]] const Decisions& log() const { return log_; }
  [[nodiscard]] const std::vector<bool>& categorical() const { return categorical_; }
  [[nodiscard]] Table<float> at(std::span<const std::uint32_t> steps) const;

 private:
  const Decisions& log_;
  std::vector<std::function<void(std::span<const std::uint32_t>, Matrix<float>)>> fillers_;
  std::vector<bool> categorical_;
};

struct CrossFit {
  BoostedModel::Loss loss = BoostedModel::Loss::kSquares;
  /// The most rows that a model learns from.
  std::size_t sample = 0;
  /// If not 0, the last covariate is a code below this, and there is a prediction for each.
  std::size_t variants = 0;
};

/// What a model is to predict of a step.
using Target = std::function<float(std::size_t)>;

/// For each target, a row of predictions for each decision, by a model fitted on other units.
[[nodiscard]] std::vector<Table<float>> cross_fitted(const Covariates& covariates,
                                                     std::span<const Target> targets,
                                                     const CrossFit& how, const JobRunner& run);

}  // namespace peephole::audit
