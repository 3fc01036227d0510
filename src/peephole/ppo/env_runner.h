#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "peephole/env/stepper.h"
#include "peephole/policy/actor.h"

namespace peephole {

/// Runs a policy in one Env, for training or evaluation: a Stepper, with an Actor and its memory.
class alignas(64) EnvRunner : public old_names::OfEnvRunner<EnvRunner> {
 public:
  /// `first` is the number of the Env's first environment among all the environments. `policy` must
  /// outlive it.
  EnvRunner(const Policy& policy, std::unique_ptr<Env> env, std::size_t first);

  [[nodiscard]] std::size_t first() const { return stepper_.first(); }
  [[nodiscard]] std::size_t num_envs() const { return stepper_.num_envs(); }
  [[nodiscard]] const Env& env() const { return stepper_.env(); }
  [[nodiscard]] const Stepper& stepper() const { return stepper_; }
  void ablate(std::vector<AblatedFeature> ablated) { actor_.ablate(std::move(ablated)); }

  /// Starts new episodes. An environment's seeds depend on `seed` and its number alone.
  void restart(std::uint64_t seed);

  [[nodiscard]] StepInput step_input() const {
    return {batch().observations, stepper_.starts(), batch().masks, batch().rewards};
  }
  /// The Actor's state, which goes with the step input.
  [[nodiscard]] Matrix<const float> state() const { return state_; }
  [[nodiscard]] Matrix<float> registers() { return actor_.registers(state_); }
  /// Whether the coming step is a dummy for this environment.
  [[nodiscard]] bool idle(std::size_t env_id) const { return stepper_.idle(env_id); }

  Actor::Decision decide(bool sample);
  /// Throws, naming the environment and the step, if the task does or returns something unusable.
  void step(Matrix<const float> actions) { stepper_.step(actions); }
  void retire(std::size_t env_id) { stepper_.retire(env_id); }

  /// The outcome of the last step.
  [[nodiscard]] const Batch& batch() const { return stepper_.batch(); }
  /// Of the episode that the last step belonged to, so far.
  [[nodiscard]] double episode_return(std::size_t env_id) const {
    return stepper_.episode_return(env_id);
  }
  [[nodiscard]] std::uint64_t episode_length(std::size_t env_id) const {
    return stepper_.episode_length(env_id);
  }

  /// The values of the step input.
  std::span<const float> values() { return actor_.values(step_input(), state_); }
  /// The values of the last observations, in the rows where an episode has just ended.
  std::span<const float> final_values();

  [[nodiscard]] bool savable() const { return stepper_.savable(); }
  /// Runners save in the order of their environments. They may be split another way when restored.
  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  Stepper stepper_;
  Actor actor_;
  Table<float> state_, reached_;
  Buffer<Random> randoms_, randoms_before_;
  Buffer<std::uint8_t> no_starts_;
};

}  // namespace peephole
