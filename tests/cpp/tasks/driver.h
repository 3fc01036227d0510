#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/env/task.h"

namespace peephole {

/// What one environment wrote in one step.
struct Step {
  std::vector<float> observation;
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
  /// Empty unless the episode has ended.
  std::vector<float> final_observation;

  [[nodiscard]] bool ended() const { return terminated || truncated; }
  bool operator==(const Step&) const = default;
};

/// An Env with its buffers, already reset.
class Driver {
 public:
  Driver(std::unique_ptr<Env> env, const std::vector<std::uint64_t>& seeds)
      : env_(std::move(env)), batch_(env_->spaces(), seeds.size()), actions_(seeds.size(), 1) {
    reset(seeds);
  }
  Driver(const Task& task, const std::vector<std::uint64_t>& seeds, const Overrides& overrides = {})
      : Driver(make(task, seeds.size(), overrides), seeds) {}

  [[nodiscard]] Env& env() { return *env_; }
  [[nodiscard]] Batch& batch() { return batch_; }
  [[nodiscard]] std::vector<float> observation(std::size_t env_id = 0) const {
    return {batch_.observations[env_id].begin(), batch_.observations[env_id].end()};
  }

  void reset(const std::vector<std::uint64_t>& seeds) { env_->reset(seeds, batch_); }

  /// Gives every environment the same action, and returns the step of one.
  Step step(float action, std::size_t env_id = 0) {
    std::ranges::fill(actions_.values(), action);
    env_->step(actions_, batch_);
    Step result{observation(env_id), batch_.rewards[env_id], batch_.terminated[env_id] != 0,
                batch_.truncated[env_id] != 0};
    const auto last = batch_.final_observations[env_id];
    if (result.ended()) result.final_observation.assign(last.begin(), last.end());
    return result;
  }

  /// Takes random actions, the same ones at every call.
  std::vector<Step> play(std::size_t count, std::size_t env_id = 0) {
    const Part& space = env_->spaces().action;
    Random random(99);
    std::vector<Step> steps(count);
    for (Step& each : steps) {
      each = step(space.kind == Part::Kind::kBox
                      ? static_cast<float>(random.uniform(space.low[0], space.high[0]))
                      : static_cast<float>(random.below(space.count(0))),
                  env_id);
    }
    return steps;
  }

  /// Replaces the task's own words of environment 0, which follow those of its generator.
  void set_state(const std::vector<std::uint64_t>& own) {
    std::vector<std::uint64_t> words = env_->save(0);
    words.resize(Random::State{}.size());
    words.insert(words.end(), own.begin(), own.end());
    env_->restore(0, words);
  }

 private:
  static std::unique_ptr<Env> make(const Task& task, std::size_t num_envs,
                                   const Overrides& overrides) {
    Settings settings(task.parameters);
    settings.set(overrides);
    return task.make(settings, num_envs);
  }

  std::unique_ptr<Env> env_;
  Batch batch_;
  Table<float> actions_;
};

}  // namespace peephole
