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

/// A policy at play in one Env, for training or evaluation. It carries the memory, sums the
/// rewards, checks all that the task returns, and hides the dummy steps of next-step autoreset.
class alignas(64) Player {
 public:
  /// `first` is the number of the Env's first copy among all the copies. `policy` must outlive it.
  Player(const Policy& policy, std::unique_ptr<Env> env, std::size_t first);

  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t copies() const { return env_->copies(); }
  [[nodiscard]] const Env& env() const { return *env_; }
  void withhold(std::vector<Withheld> withheld) { actor_.withhold(std::move(withheld)); }

  /// Starts new episodes. A copy's seeds depend on `seed` and its number alone.
  void restart(std::uint64_t seed);

  [[nodiscard]] Situation situation() const {
    return {batch_.observations, starts_, batch_.masks, batch_.rewards};
  }
  /// The Actor's state, which goes with the situation.
  [[nodiscard]] Matrix<const float> state() const { return state_; }
  /// Whether the coming step is a dummy for this copy.
  [[nodiscard]] bool idle(std::size_t copy) const { return idle_[copy] != 0; }

  Actor::Decision decide(bool sample);
  /// Throws, naming the environment and the step, if the task does or returns something unusable.
  void step(Matrix<const float> actions);

  /// The outcome of the last step.
  [[nodiscard]] const Batch& batch() const { return batch_; }
  /// Of the episode that the last step belonged to, so far.
  [[nodiscard]] double episode_return(std::size_t copy) const { return returns_[copy]; }
  [[nodiscard]] std::uint64_t episode_length(std::size_t copy) const { return lengths_[copy]; }

  /// The values of the situation.
  std::span<const float> values() { return actor_.values(situation(), state_); }
  /// The values of the last observations, in the rows where an episode has just ended.
  std::span<const float> final_values();

  [[nodiscard]] bool savable() const { return !env_->save(0).empty(); }
  /// Players save in the order of their copies. They may be split another way when restored.
  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  template <typename Self, typename Visit>
  static void each_array(Self& self, const Visit& visit);
  void require_sound(std::size_t copy, const std::string& fault) const;
  void check_next(std::size_t copy) const;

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
