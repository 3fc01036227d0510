#include "peephole/audit/inference/boosting.h"

#include <omp.h>
#include <xgboost/c_api.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "peephole/core/error.h"

namespace peephole::audit {
namespace {

constexpr int kMaxTrees = 200;
/// The trees in a row that may fail to help, where helping is cutting the loss by this share.
constexpr int kPatience = 4;
constexpr double kHelp = 0.002;
constexpr int kSweeps = 8;

void require_success(int status) {
  if (status != 0) fail("XGBoost failed: {:.300}", XGBGetLastError());
}

/// Some of XGBoost's loops ask OpenMP, not the model, and OpenMP's threads do not survive a fork.
class NoOpenMpThreads {
 public:
  NoOpenMpThreads() { omp_set_num_threads(1); }
  ~NoOpenMpThreads() { omp_set_num_threads(before_); }
  NoOpenMpThreads(const NoOpenMpThreads&) = delete;
  NoOpenMpThreads& operator=(const NoOpenMpThreads&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace

BoostedModel::BoostedModel(const Examples& training, const Examples& checks,
                           std::vector<bool> categorical, Loss loss)
    : categorical_(std::move(categorical)), loss_(loss) {
  const auto rows = static_cast<double>(training.targets.size());
  const double total = std::accumulate(training.targets.begin(), training.targets.end(), 0.0);
  intercept_ = loss == Loss::kSquares ? total / std::max(rows, 1.0)
                                      : std::log((total + 0.5) / (rows - total + 0.5));
  if (training.targets.empty() || checks.targets.empty() || categorical_.empty()) return;
  const double constant = intercept_;
  const double plain = loss_of(line_at(checks.features), checks.targets);
  fit_line(training);
  // One far value can ruin a line, as it cannot a tree.
  if (!(loss_of(line_at(checks.features), checks.targets) < 1.01 * plain)) {
    intercept_ = constant;
    slopes_.clear();
  }
  // XGBoost 1.7 cannot take a categorical feature that is always missing.
  for (std::size_t feature = 0; feature < categorical_.size(); ++feature) {
    std::size_t row = 0;
    while (row < training.targets.size() && std::isnan(training.features[row][feature])) ++row;
    if (row == training.targets.size()) categorical_[feature] = false;
  }
  fit_trees(training, checks);
}

/// Newton's steps, one feature at a time. A feature joins when its slope stands out from noise.
void BoostedModel::fit_line(const Examples& training) {
  const std::size_t rows = training.targets.size();
  const std::size_t width = categorical_.size();
  const double needed = 2 * std::log(4 * static_cast<double>(width));
  Table<float> columns(width, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t feature = 0; feature < width; ++feature) {
      const float value = training.features[row][feature];
      columns[feature][row] = std::isnan(value) ? 0 : value;
    }
  }
  std::vector<double> slopes(width);
  std::vector<double> predictions(rows, intercept_);
  std::vector<double> errors(rows);
  std::vector<double> curvatures(rows, 1);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    double curvature = 0;
    double squares = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      double mean = predictions[row];
      if (loss_ == Loss::kLogistic) {
        mean = 1 / (1 + std::exp(-mean));
        curvatures[row] = std::max(mean * (1 - mean), 0.01);
      }
      errors[row] = training.targets[row] - mean;
      curvature += curvatures[row];
      squares += errors[row] * errors[row];
    }
    const auto move = [&](std::span<const float> values, double slope, double shift) {
      intercept_ += shift;
      for (std::size_t row = 0; row < rows; ++row) {
        const double change = (slope * values[row]) + shift;
        predictions[row] += change;
        errors[row] -= curvatures[row] * change;
      }
    };
    move(columns[0], 0, std::reduce(errors.begin(), errors.end()) / curvature);
    double progress = 0;
    for (std::size_t feature = 0; feature < width; ++feature) {
      if (categorical_[feature]) continue;
      const std::span<const float> values = columns[feature];
      double gradient = 0;
      double first = 0;
      double second = 0;
      for (std::size_t row = 0; row < rows; ++row) {
        gradient += errors[row] * values[row];
        first += curvatures[row] * values[row];
        second += curvatures[row] * values[row] * values[row];
      }
      // The 1 is a ridge, for a feature that hardly varies.
      const double slope = gradient / (second - (first * first / curvature) + 1);
      const double evidence = slope * gradient * curvature / squares;
      if (slopes[feature] == 0 && !(evidence > needed)) continue;
      slopes[feature] += slope;
      progress += evidence;
      move(values, slope, -slope * first / curvature);
    }
    if (progress < 0.5) break;
  }
  for (std::size_t feature = 0; feature < width; ++feature) {
    if (slopes[feature] != 0) slopes_.emplace_back(feature, slopes[feature]);
  }
}

void BoostedModel::fit_trees(const Examples& training, const Examples& checks) {
  const NoOpenMpThreads alone;
  const Handle learned = matrix_of(training.features);
  const Handle checked = matrix_of(checks.features);
  require_success(XGDMatrixSetFloatInfo(learned.get(), "label", training.targets.data(),
                                        training.targets.size()));
  const std::array cached{learned.get(), checked.get()};
  void* booster = nullptr;
  require_success(XGBoosterCreate(cached.data(), cached.size(), &booster));
  booster_ = {booster, XGBoosterFree};
  const bool squares = loss_ == Loss::kSquares;
  for (const auto& [key, value] : {std::pair("nthread", "1"),
                                   {"verbosity", "0"},
                                   {"objective", squares ? "reg:squarederror" : "binary:logistic"},
                                   {"base_score", "0.5"},
                                   {"tree_method", "hist"},
                                   {"max_bin", "64"},
                                   {"max_depth", "4"},
                                   {"eta", "0.4"},
                                   {"lambda", squares ? "10" : "3"},
                                   {"min_child_weight", squares ? "10" : "3"}})
    require_success(XGBoosterSetParam(booster, key, value));
  double best = loss_of(line_at(checks.features), checks.targets);
  for (int tree = 0; tree < std::min(kMaxTrees, trees_ + kPatience); ++tree) {
    require_success(XGBoosterUpdateOneIter(booster, tree, learned.get()));
    const double loss = loss_of(margins(checked, checks.targets.size(), 0), checks.targets);
    // The targets' variance is about 1, so there is nothing to gain near 0.
    if (loss >= (best * (1 - kHelp)) - 1e-4) continue;
    best = loss;
    trees_ = tree + 1;
  }
}

std::vector<float> BoostedModel::line_at(Matrix<const float> features) const {
  std::vector<float> predictions(features.rows());
  for (std::size_t row = 0; row < features.rows(); ++row) {
    double sum = intercept_;
    for (const auto& [feature, slope] : slopes_)
      sum += std::isnan(features[row][feature]) ? 0 : slope * features[row][feature];
    predictions[row] = static_cast<float>(sum);
  }
  return predictions;
}

double BoostedModel::loss_of(std::span<const float> predictions,
                             std::span<const float> targets) const {
  double sum = 0;
  for (std::size_t row = 0; row < targets.size(); ++row) {
    const double error = predictions[row] - targets[row];
    sum += loss_ == Loss::kSquares
               ? error * error
               : std::log1p(std::exp(predictions[row] * (1.0 - (2 * targets[row]))));
  }
  return sum / static_cast<double>(targets.size());
}

BoostedModel::Handle BoostedModel::matrix_of(Matrix<const float> features) const {
  void* made = nullptr;
  require_success(XGDMatrixCreateFromMat_omp(features.data(), features.rows(), features.columns(),
                                             std::numeric_limits<float>::quiet_NaN(), &made, 1));
  Handle matrix(made, XGDMatrixFree);
  std::vector<const char*> types;
  types.reserve(categorical_.size());
  for (const bool codes : categorical_) types.push_back(codes ? "c" : "q");
  require_success(XGDMatrixSetStrFeatureInfo(made, "feature_type", types.data(), types.size()));
  const std::vector<float> line = line_at(features);
  require_success(XGDMatrixSetFloatInfo(made, "base_margin", line.data(), line.size()));
  return matrix;
}

std::span<const float> BoostedModel::margins(const Handle& matrix, std::size_t rows,
                                             int trees) const {
  const std::string request = fmt::format(
      R"({{"type":1,"training":false,"iteration_begin":0,"iteration_end":{},"strict_shape":false}})",
      trees);
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* values = nullptr;
  require_success(XGBoosterPredictFromDMatrix(booster_.get(), matrix.get(), request.c_str(), &shape,
                                              &dimensions, &values));
  return {values, rows};
}

std::vector<float> BoostedModel::predict(Matrix<const float> features) const {
  if (trees_ == 0) return line_at(features);
  const NoOpenMpThreads alone;
  const Handle matrix = matrix_of(features);
  const std::span<const float> values = margins(matrix, features.rows(), trees_);
  return {values.begin(), values.end()};
}

}  // namespace peephole::audit
