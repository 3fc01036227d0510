#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

#include "peephole/audit/records.h"
#include "peephole/core/random.h"

namespace peephole::audit {

/// Logs with two actions, rewards of 0 or 1, and a known answer. A hidden context lasts a step with
/// probability 0.95, and the column `signal` shows it with 10% errors. Two more columns are noise.
class SimulatedLog {
 public:
  /// `task` is noise, predictive, half-tied, drifting, Markov, trap, slow trap or bandit. Only in
  /// the bandit does the context change the best action, and `signal` is worth 0.08 a step.
  SimulatedLog(std::string_view task, std::size_t episodes, std::size_t steps, std::uint64_t seed)
      : task_(task), random_(seed) {
    for (const char* name :
         {"episode", "step", "state", "action", "reward", "signal", "coin", "gauss"})
      records.columns.push_back({name});
    if (task == "drifting") records.columns.push_back({"date"});
    if (task != "drifting") options.constant_propensity = 0.5;
    for (double& entry : tables_) entry = random_.uniform();
    for (std::size_t episode = 0; episode < episodes; ++episode) {
      play(static_cast<double>(episode),
           static_cast<double>(episode) / static_cast<double>(episodes), steps);
    }
  }

  std::vector<double>& values(std::string_view name) {
    return std::ranges::find(records.columns, name, &Column::name)->values;
  }

  Records records;
  /// For each row, what the second action adds to the immediate reward.
  std::vector<double> effects;
  Options options{.action = "action",
                  .reward = "reward",
                  .observation = {"state"},
                  .episode = {"episode"},
                  .time = "step",
                  .threads = 1};

 private:
  /// `age` goes from 0 to 1 over the log.
  void play(double episode, double age, std::size_t steps) {
    context_ = random_.chance(0.5);
    state_ = 0;
    for (double& action : past_) action = random_.chance(0.5) ? 1 : 0;
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t action =
          random_.chance(task_ == "drifting" ? 0.2 + (0.6 * age) : 0.5) ? 1 : 0;
      auto column = records.columns.begin();
      const auto put = [&](auto value) {
        (column++)->values.push_back(static_cast<double>(value));
      };
      put(episode);
      put(step);
      put(state_);
      put(action);
      put(random_.chance(probability(action, age)));
      effects.push_back(probability(1, age) - probability(0, age));
      put(context_ != random_.chance(0.1));
      put(random_.chance(0.5));
      put(random_.normal());
      if (task_ == "drifting") put(episode);
      if (task_ == "Markov")
        state_ =
            (state_ + (random_.chance(tables_[8 + (2 * state_) + action]) ? 1 : 3 - action)) % 4;
      context_ = context_ != random_.chance(0.05);
      std::shift_right(past_.begin(), past_.end(), 1);
      past_[0] = static_cast<double>(action);
    }
  }

  [[nodiscard]] double probability(std::size_t action, double age) const {
    const bool second = action == 1;
    const double half_tied = context_ ? (second ? 0.4 : 0.6) : 0.5;
    const double tempting = second == context_ ? 0.7 : 0.3;
    if (task_ == "predictive") return (context_ ? 0.7 : 0.4) - (second ? 0.1 : 0);
    if (task_ == "half-tied") return half_tied;
    if (task_ == "drifting") return half_tied + (0.6 * (age - 0.5));
    if (task_ == "Markov") return tables_[(2 * state_) + action];
    if (task_ == "trap") return (tempting + 0.1 + (0.8 * past_[0])) / 2;
    if (task_ == "slow trap")
      return (tempting + 0.1 + (0.08 * std::reduce(past_.begin(), past_.end()))) / 2;
    if (task_ == "bandit") return second == context_ ? 0.6 : 0.4;
    return 0.5;
  }

  std::string_view task_;
  Random random_;
  /// The Markov task's probabilities of a reward, then of its first way on, by state and action.
  std::array<double, 16> tables_{};
  bool context_ = false;
  std::size_t state_ = 0;
  /// The last ten actions, the latest first.
  std::array<double, 10> past_{};
};

}  // namespace peephole::audit
