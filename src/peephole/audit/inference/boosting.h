#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"

namespace peephole::audit {

/// Rows of features on a scale of about 1, with NaN where missing, and what they are to predict.
struct Examples {
  Table<float> features;
  std::vector<float> targets;
};

/// A sparse linear model, and XGBoost's trees on what that leaves. Trees alone follow a sum of
/// columns badly. It runs on the calling thread alone, so that a forked process can use it.
class BoostedModel {
 public:
  /// With kLogistic, targets are 0 or 1 and predictions are log odds.
  enum class Loss : std::uint8_t { kSquares, kLogistic };

  /// Trees are added for as long as they help on `checks`. `categorical` flags the features that
  /// hold codes from 0.
  BoostedModel(const Examples& training, const Examples& checks, std::vector<bool> categorical,
               Loss loss);

  [[nodiscard]] std::vector<float> predict(Matrix<const float> features) const;

 private:
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  void fit_line(const Examples& training);
  void fit_trees(const Examples& training, const Examples& checks);
  [[nodiscard]] std::vector<float> line_at(Matrix<const float> features) const;
  [[nodiscard]] double loss_of(std::span<const float> predictions,
                               std::span<const float> targets) const;
  [[nodiscard]] Handle matrix_of(Matrix<const float> features) const;
  /// By the first `trees`, or by all if that is 0.
  [[nodiscard]] std::span<const float> margins(const Handle& matrix, std::size_t rows,
                                               int trees) const;

  std::vector<bool> categorical_;
  Loss loss_;
  double intercept_ = 0;
  /// The features that the line uses, with their slopes.
  std::vector<std::pair<std::size_t, double>> slopes_;
  Handle booster_{nullptr, nullptr};
  int trees_ = 0;
};

}  // namespace peephole::audit
