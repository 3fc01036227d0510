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

/// What one step of one copy brings.
struct Outcome {
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
};

/// One copy of a task. It takes all its chance from the Random that it is handed, and `observe`
/// writes every value of the observation.
template <typename T>
concept TaskCopy =
    std::copyable<T> && requires(T copy, const T fixed, Random random,
                                 std::span<const float> action, std::span<float> observation) {
      { fixed.spaces() } -> std::same_as<Spaces>;
      copy.reset(random);
      { copy.step(action, random) } -> std::same_as<Outcome>;
      fixed.observe(observation);
    };

/// A copy that says which actions are legal, in the layout of `Spaces::mask_width`.
template <typename T>
concept MasksActions = requires(const T copy, std::span<std::uint8_t> mask) { copy.mask(mask); };

/// A copy that lists every variable that `reset` or `step` changes, and so can be saved.
template <typename T>
concept ListsState = requires(T copy, StateWords state) { copy.list_state(state); };

/// A copy that can draw its scene.
template <typename T>
concept Draws = requires(const T copy) {
  { copy.picture() } -> std::same_as<Picture>;
};

/// The Env that steps copies of a task one after another. Each has a generator of its own, so its
/// episodes depend on its seed and actions alone, however the copies are shared out among Envs.
template <TaskCopy Copy>
class Copies final : public Env {
 public:
  Copies(const Copy& original, std::size_t count, double discount)
      : spaces_(original.spaces()), discount_(discount), slots_(count, Slot{original, Random()}) {
    spaces_.masked = MasksActions<Copy>;
    spaces_.validate();
  }

  [[nodiscard]] const Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t copies() const override { return slots_.size(); }
  [[nodiscard]] double discount() const override { return discount_; }

  void reset(std::span<const std::uint64_t> seeds, Batch& batch) override {
    if (seeds.size() != copies()) fail("reset got {} seeds for {} copies", seeds.size(), copies());
    for (std::size_t row = 0; row < copies(); ++row) {
      auto& [copy, random] = slots_[row];
      random = Random(seeds[row]);
      copy.reset(random);
      show(row, batch);
    }
  }

  void step(Matrix<const float> actions, Batch& batch) override {
    for (std::size_t row = 0; row < copies(); ++row) {
      auto& [copy, random] = slots_[row];
      const Outcome outcome = copy.step(actions[row], random);
      batch.rewards[row] = outcome.reward;
      batch.terminated[row] = outcome.terminated;
      batch.truncated[row] = outcome.truncated;
      if (outcome.terminated || outcome.truncated) {
        copy.observe(batch.final_observations[row]);
        copy.reset(random);
      }
      show(row, batch);
    }
  }

  [[nodiscard]] Picture picture(std::size_t copy) const override {
    if constexpr (Draws<Copy>) return slots_.at(copy).copy.picture();
    return {};
  }

  [[nodiscard]] std::vector<std::uint64_t> save(std::size_t copy) const override {
    StateWords words;
    if constexpr (ListsState<Copy>) listed(copy, words);
    return words.words();
  }

  void restore(std::size_t copy, std::span<const std::uint64_t> state) override {
    if constexpr (ListsState<Copy>) {
      StateWords words(state);
      Slot restored = listed(copy, words);
      slots_[copy] = std::move(restored);
    } else {
      Env::restore(copy, state);
    }
  }

 private:
  struct Slot {
    Copy copy;
    Random random;
  };

  void show(std::size_t row, Batch& batch) const {
    slots_[row].copy.observe(batch.observations[row]);
    if constexpr (MasksActions<Copy>) slots_[row].copy.mask(batch.masks[row]);
  }

  /// Lists a duplicate of the slot, so that a state refused halfway changes nothing.
  Slot listed(std::size_t row, StateWords& words) const
    requires ListsState<Copy>
  {
    if (row >= copies()) fail("there is no copy {}: the task has {}", row, copies());
    Slot slot = slots_[row];
    words.generator(slot.random);
    slot.copy.list_state(words);
    words.finish();
    return slot;
  }

  Spaces spaces_;
  double discount_;
  /// A Buffer fills whole cache lines, so Envs on different threads share none.
  Buffer<Slot> slots_;
};

template <TaskCopy Copy>
[[nodiscard]] std::unique_ptr<Env> make_copies(const Copy& original, std::size_t count,
                                               double discount = 1) {
  return std::make_unique<Copies<Copy>>(original, count, discount);
}

}  // namespace peephole
