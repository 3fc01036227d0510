#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "peephole/audit/options.h"
#include "peephole/core/random.h"
#include "peephole/log/data_frame.h"
#include "peephole/rules/apply.h"

namespace peephole::audit {

/// Logs of single decisions whose true effects are known. Unless a kind says otherwise, x0 to x4
/// and the noise are standard normal, and a coin picks the action a. s is a - 1/2, and z is the sum
/// of the x over its deviation.
///
///     tie          y = noise
///     stray        the same, and one action is written as -1
///     covariate    y = 2 x1 + 0.3 s sign(x0)
///     pair         y = 2 s sign(x0 x1)
///     score        y = 0.5 s z
///     wide         y = 0.5 s sign(x0), with five more columns as the observation
///     proxy        y = 2 s (o - 1.2), where o is the observation and x0 = o + 0.2 noise
///     tail         a pays 3, but -4 for an age over 95 of 100
///     large        a pays 1 if x > 50 and else -1, where x, from 0 to 99, is the only column
///     revenue      a tenth buy, for exp(3 + 1.8 noise + 0.4 s sign(x0))
///     adaptive     y = 0.4 s sign(x0) + a rising base, from a Thompson sampler
///     ... tie      the same with no effect; or, half-tied, with one of -0.1 where x0 < 0
///
/// These come without propensities:
///
///     confounded          P(a) = logistic(1.5 x0), y = x0^2 + 0.2 a
///     confounded sum      the same in z
///     ... and x1          either, with s sign(x1) added
///     sites               P(a) = logistic(1.5 v) where x0 > 0, y = 0.2 a - v; 2 v = x1 + ... + x4
///     later               y = u + 0.2 a, with u unlogged, and visit = (u + a new > 0.5)
class PolicyLog {
 public:
  PolicyLog(std::string_view kind, std::size_t rows, std::uint64_t seed)
      : kind_(kind), random_(seed, 17) {
    if (kind == "proxy") options.observation = {"o"};
    if (kind == "wide") options.observation = {"o0", "o1", "o2", "o3", "o4"};
    if (kind.starts_with("adaptive")) options.propensity = "chance", options.time = "time";
    if (!kind.starts_with("confounded") && kind != "sites" && kind != "later" &&
        options.propensity.empty())
      options.constant_propensity = 0.5;
    for (std::size_t row = 0; row < rows; ++row) add_row(row, rows);
    if (kind == "stray") values("a")[rows / 2] = -1;
  }

  std::vector<double>& values(std::string_view name) {
    const auto found = std::ranges::find(frame.columns, name, &Series::name);
    return (found == frame.columns.end() ? frame.columns.emplace_back(Series{std::string(name)})
                                         : *found)
        .reals;
  }

  DataFrame frame;
  /// For each row, what a adds to the expected reward.
  std::vector<double> effects;
  Options options{.action = "a", .reward = "y", .threads = 1};

 private:
  /// The expected reward at s = 0, what a adds, and the probability of a.
  struct Truth {
    double base = 0;
    double effect = 0;
    double chance = 0.5;
  };

  static double sign(double value) { return value > 0 ? 1 : -1; }
  static double leaning(double value) { return 1 / (1 + std::exp(-1.5 * value)); }
  double put(std::string_view name, double value) { return values(name).emplace_back(value); }

  Truth draw_columns(double time) {
    if (kind_ == "large") return {0, sign(put("x", static_cast<double>(random_.below(100))) - 50)};
    std::array<double, 5> x{};
    for (double& value : x) value = random_.normal();
    const double seen = kind_ == "proxy" ? put("o", random_.normal()) : 0;
    if (kind_ == "proxy") x[0] = seen + (0.2 * x[0]);
    for (std::size_t place = 0; place < x.size(); ++place) {
      put("x" + std::to_string(place), x[place]);
      if (kind_ == "wide") put("o" + std::to_string(place), random_.normal());
    }
    const double rest = x[1] + x[2] + x[3] + x[4];
    const double z = (x[0] + rest) / std::sqrt(5.0);
    if (kind_ == "covariate") return {2 * x[1], 0.3 * sign(x[0])};
    if (kind_ == "pair") return {0, 2 * sign(x[0] * x[1])};
    if (kind_ == "score") return {0, 0.5 * z};
    if (kind_ == "wide") return {0, 0.5 * sign(x[0])};
    if (kind_ == "proxy") return {0, 2 * (seen - 1.2)};
    if (kind_ == "revenue") return {0, 0.4 * sign(x[0])};
    if (kind_ == "adaptive tie") return {2 * time, 0, thompson_};
    if (kind_ == "adaptive half-tied") return {2 * time, x[0] > 0 ? 0 : -0.1, thompson_};
    if (kind_ == "adaptive") return {2 * time, 0.4 * sign(x[0]), thompson_};
    if (kind_ == "sites") return {-rest / 2, 0.2, x[0] > 0 ? leaning(rest / 2) : 0.5};
    if (kind_ == "later") return {0, 0.2};
    if (kind_ == "tail") {
      const double effect = put("age", random_.uniform(0, 100)) > 95 ? -4 : 3;
      return {effect / 2, effect};
    }
    if (!kind_.starts_with("confounded")) return {};
    const double cause = kind_.starts_with("confounded sum") ? z : x[0];
    return {cause * cause, 0.2 + (kind_.ends_with("x1") ? sign(x[1]) : 0), leaning(cause)};
  }

  void add_row(std::size_t row, std::size_t rows) {
    const Truth truth = draw_columns(static_cast<double>(row) / static_cast<double>(rows));
    const double action = put("a", random_.chance(truth.chance) ? 1 : 0);
    const double noise = random_.normal();
    const double mean = truth.base + ((action - 0.5) * truth.effect);
    double reward = mean + (kind_ == "tail" ? noise / 2 : noise);
    effects.push_back(truth.effect);
    if (kind_ == "large") reward = mean + 0.5 + static_cast<double>(random_.below(4));
    if (kind_ == "later")
      put("visit", noise + (action * put("new", random_.chance(0.5) ? 1 : 0)) > 0.5 ? 1 : 0);
    if (kind_ == "revenue") {
      reward = random_.chance(0.1) ? std::exp(3 + (1.8 * noise) + mean) : 0;
      effects.back() = 0.1 * std::exp(3 + (1.8 * 1.8 / 2)) * 2 * std::sinh(truth.effect / 2);
    }
    put("y", reward);
    if (options.propensity.empty()) return;
    put("time", static_cast<double>(row));
    put("chance", action == 1 ? truth.chance : 1 - truth.chance);
    ++pulls_[static_cast<std::size_t>(action)];
    totals_[static_cast<std::size_t>(action)] += reward;
    if (row % 20 != 19) return;
    const double lead = (totals_[1] / pulls_[1]) - (totals_[0] / pulls_[0]);
    const double spread = std::sqrt(2 * ((1 / pulls_[0]) + (1 / pulls_[1])));
    thompson_ = std::clamp(std::erfc(-lead / spread) / 2, 0.05, 0.95);
  }

  std::string_view kind_;
  Random random_;
  /// The sampler's standard normal prior counts as one pull.
  std::array<double, 2> pulls_{1, 1};
  std::array<double, 2> totals_{};
  double thompson_ = 0.5;
};

/// What a rule earns a decision on these rows, over never taking the action "1".
inline double true_value(const rules::Rule& rule, const DataFrame& frame,
                         const std::vector<double>& effects) {
  std::vector<std::string> warnings;
  const Series chosen = rules::apply(rule, frame, warnings);
  double total = 0;
  for (std::size_t row = 0; row < effects.size(); ++row)
    total += chosen.labels[static_cast<std::size_t>(chosen.codes[row])] == "1" ? effects[row] : 0;
  return total / static_cast<double>(effects.size());
}

}  // namespace peephole::audit
