#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "peephole/core/error.h"
#include "peephole/core/random.h"
#include "peephole/env/env.h"
#include "peephole/env/state_words.h"

namespace peephole {

/// What one step of one environment brings.
struct Outcome {
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
};

/// One environment of a task. It takes all its randomness from the Random that it is handed, and
/// `observe` writes every value of the observation.
template <typename T>
concept SingleEnv =
    std::copyable<T> && requires(T instance, const T fixed, Random random,
                                 std::span<const float> action, std::span<float> observation) {
      { fixed.spaces() } -> std::same_as<Spaces>;
      instance.reset(random);
      { instance.step(action, random) } -> std::same_as<Outcome>;
      fixed.observe(observation);
    };

/// An environment that says which actions are legal, in the layout of `Spaces::mask_width`.
template <typename T>
concept MasksActions =
    requires(const T instance, std::span<std::uint8_t> mask) { instance.mask(mask); };

/// An environment that lists every variable that `reset` or `step` changes, and so can be saved.
template <typename T>
concept ListsState = requires(T instance, StateWords state) { instance.list_state(state); };

/// An environment that can draw its scene.
template <typename T>
concept Draws = requires(const T instance) {
  { instance.picture() } -> std::same_as<Picture>;
};

/// An environment that draws frames for people to watch, which `explain` does not decode.
template <typename T>
concept Renders = requires(const T instance) {
  { instance.render() } -> std::same_as<Picture>;
};

/// The Env that steps environments of a task one after another. Each has a generator of its own, so
/// its episodes depend on its seed and actions alone, however the environments are shared out among
/// Envs.
template <SingleEnv Instance>
class VectorEnv final : public Env {
 public:
  VectorEnv(const Instance& original, std::size_t count, double discount)
      : spaces_(original.spaces()), discount_(discount), slots_(count, Slot{original, Random()}) {
    spaces_.masked = MasksActions<Instance>;
    spaces_.validate();
  }

  [[nodiscard]] const Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t num_envs() const override { return slots_.size(); }
  [[nodiscard]] double discount() const override { return discount_; }

  void reset(std::span<const std::uint64_t> seeds, Batch& batch) override {
    if (seeds.size() != num_envs())
      fail("reset got {} seeds for {} environments", seeds.size(), num_envs());
    for (std::size_t row = 0; row < num_envs(); ++row) {
      auto& [instance, random] = slots_[row];
      random = Random(seeds[row]);
      instance.reset(random);
      show(row, batch);
    }
  }

  void step(Matrix<const float> actions, Batch& batch) override {
    for (std::size_t row = 0; row < num_envs(); ++row) {
      if (batch.skip(row)) continue;
      auto& [instance, random] = slots_[row];
      const Outcome outcome = instance.step(actions[row], random);
      batch.rewards[row] = outcome.reward;
      batch.terminated[row] = outcome.terminated;
      batch.truncated[row] = outcome.truncated;
      if (outcome.terminated || outcome.truncated) {
        instance.observe(batch.final_observations[row]);
        instance.reset(random);
      }
      show(row, batch);
    }
  }

  [[nodiscard]] Picture picture(std::size_t env_id) const override {
    if constexpr (Draws<Instance>) return slots_.at(env_id).instance.picture();
    return {};
  }

  [[nodiscard]] Picture render(std::size_t env_id) const override {
    if constexpr (Renders<Instance>) return slots_.at(env_id).instance.render();
    return picture(env_id);
  }

  [[nodiscard]] std::vector<std::uint64_t> save(std::size_t env_id) const override {
    StateWords words;
    if constexpr (ListsState<Instance>) listed(env_id, words);
    return words.words();
  }

  void restore(std::size_t env_id, std::span<const std::uint64_t> state) override {
    if constexpr (ListsState<Instance>) {
      StateWords words(state);
      Slot restored = listed(env_id, words);
      slots_[env_id] = std::move(restored);
    } else {
      Env::restore(env_id, state);
    }
  }

 private:
  struct Slot {
    Instance instance;
    Random random;
  };

  void show(std::size_t row, Batch& batch) const {
    slots_[row].instance.observe(batch.observations[row]);
    if constexpr (MasksActions<Instance>) slots_[row].instance.mask(batch.masks[row]);
  }

  /// Lists a duplicate of the slot, so that a state refused halfway changes nothing.
  Slot listed(std::size_t row, StateWords& words) const
    requires ListsState<Instance>
  {
    if (row >= num_envs()) fail("there is no environment {}: the task has {}", row, num_envs());
    Slot slot = slots_[row];
    words.generator(slot.random);
    slot.instance.list_state(words);
    words.finish();
    return slot;
  }

  Spaces spaces_;
  double discount_;
  /// A Buffer fills whole cache lines, so Envs on different threads share none.
  Buffer<Slot> slots_;
};

template <SingleEnv Instance>
[[nodiscard]] std::unique_ptr<Env> make_vector_env(const Instance& original, std::size_t count,
                                                   double discount = 1) {
  return std::make_unique<VectorEnv<Instance>>(original, count, discount);
}

}  // namespace peephole
