#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/env/stepper.h"
#include "peephole/env/task.h"
#include "peephole/log/log.h"
#include "peephole/refine/question.h"

namespace peephole::refine {

/// One environment of a task with discrete actions, seen as numbered states of its known features.
class LiveTask {
 public:
  /// Takes a state's number, and gives an action's.
  using Choose = std::function<std::uint32_t(std::uint32_t state)>;

  /// If the task names no features, each value of its observation is one. Real ones without
  /// telling bounds are binned by the quantiles of a short random play.
  LiveTask(const Task& task, const Settings& settings);

  /// Plays an episode into `log`, and returns its return. Where the task masks the chosen action,
  /// a random legal one is taken, and the log keeps the choice.
  double play(const Choose& choose, Log& log, Random& random);

  [[nodiscard]] const std::vector<Feature>& features() const { return features_; }
  [[nodiscard]] const std::vector<std::string>& actions() const { return actions_; }
  /// The task's own number for action 0.
  [[nodiscard]] std::int64_t first_action() const;
  /// Those met so far, by their numbers.
  [[nodiscard]] const std::vector<State>& states() const { return states_; }
  /// Of the first step taken in a state. Empty if the task has none, and past the first 1,000.
  [[nodiscard]] Picture picture(std::uint32_t state) const;

 private:
  void reset(Random& random);
  void step(std::uint32_t action, Random& random);
  /// Whether the episode has ended, or is cut off here.
  [[nodiscard]] bool over() const;
  [[nodiscard]] Table<float> random_play(Random random);
  std::uint32_t number(std::span<const float> observation);

  Stepper stepper_;
  std::size_t max_steps_;
  std::vector<Feature> features_;
  std::vector<std::string> actions_;
  std::vector<State> states_;
  std::map<State, std::uint32_t> numbers_;
  std::map<std::uint32_t, Picture> pictures_;
  State levels_;
};

}  // namespace peephole::refine
