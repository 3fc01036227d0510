#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "peephole/core/tensor_file.h"
#include "peephole/env/env.h"
#include "peephole/policy/actor.h"

namespace peephole {

/// Runs a policy in one Env, for training or evaluation. It carries the memory, sums the
/// rewards, checks all that the task returns, and hides the dummy steps of next-step autoreset.
class alignas(64) EnvRunner : public old_names::OfEnvRunner<EnvRunner> {
 public:
  /// `first` is the number of the Env's first environment among all the environments. `policy` must
  /// outlive it.
  EnvRunner(const Policy& policy, std::unique_ptr<Env> env, std::size_t first);

  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t num_envs() const { return env_->num_envs(); }
  [[nodiscard]] const Env& env() const { return *env_; }
  void ablate(std::vector<AblatedFeature> ablated) { actor_.ablate(std::move(ablated)); }

  /// Starts new episodes. An environment's seeds depend on `seed` and its number alone.
  void restart(std::uint64_t seed);

  [[nodiscard]] StepInput step_input() const {
    return {batch_.observations, starts_, batch_.masks, batch_.rewards};
  }
  /// The Actor's state, which goes with the step input.
  [[nodiscard]] Matrix<const float> state() const { return state_; }
  /// Whether the coming step is a dummy for this environment.
  [[nodiscard]] bool idle(std::size_t env_id) const { return idle_[env_id] != 0; }

  Actor::Decision decide(bool sample);
  /// Throws, naming the environment and the step, if the task does or returns something unusable.
  void step(Matrix<const float> actions);

  /// The outcome of the last step.
  [[nodiscard]] const Batch& batch() const { return batch_; }
  /// Of the episode that the last step belonged to, so far.
  [[nodiscard]] double episode_return(std::size_t env_id) const { return returns_[env_id]; }
  [[nodiscard]] std::uint64_t episode_length(std::size_t env_id) const { return lengths_[env_id]; }

  /// The values of the step input.
  std::span<const float> values() { return actor_.values(step_input(), state_); }
  /// The values of the last observations, in the rows where an episode has just ended.
  std::span<const float> final_values();

  [[nodiscard]] bool savable() const { return !env_->save(0).empty(); }
  /// Runners save in the order of their environments. They may be split another way when restored.
  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  template <typename Self, typename Visit>
  static void each_array(Self& self, const Visit& visit);
  void require_sound(std::size_t env_id, const std::string& fault) const;
  void check_next(std::size_t env_id) const;

  const Spaces* spaces_;
  std::unique_ptr<Env> env_;
  std::size_t first_;
  Actor actor_;
  Batch batch_;
  Table<float> state_;
  Buffer<Random> randoms_, randoms_before_;
  Buffer<std::uint8_t> starts_, idle_, no_starts_;
  Buffer<double> returns_;
  Buffer<std::uint64_t> lengths_;
};

}  // namespace peephole
