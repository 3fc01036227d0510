#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "peephole/env/task.h"
#include "peephole/env/vector_env.h"

// Small tasks whose best rules and returns are known.
namespace peephole::refine {

template <SingleEnv Instance>
Task task_of(const Instance& instance) {
  return {.id = "small", .make = [instance](const Settings& /*settings*/, std::size_t num_envs) {
            return make_vector_env(instance, num_envs);
          }};
}

/// One decision on a few uniform values, which pays 1 if it is `right`, plus some noise.
struct Guess {
  std::function<int(std::span<const float>)> right;
  double noise = 0;
  std::array<float, 4> values{};

  [[nodiscard]] Spaces spaces() const {
    return {{Part::box({0, 0, 0, 0}, {1, 1, 1, 1})}, Part::discrete(2)};
  }
  void reset(Random& random) {
    for (float& value : values) value = static_cast<float>(random.uniform());
  }
  Outcome step(std::span<const float> action, Random& random) const {
    const double paid = static_cast<int>(action[0]) == right(values) ? 1 : 0;
    return {.reward = static_cast<float>(paid + (noise * random.normal())), .terminated = true};
  }
  void observe(std::span<float> observation) const {
    std::ranges::copy(values, observation.begin());
  }
};

/// Sutton and Barto's example 6.6, seen as a state number. The best return is -13.
struct Cliff {
  int cell = 36;

  [[nodiscard]] Spaces spaces() const { return {{Part::discrete(48)}, Part::discrete(4)}; }
  void reset(Random& /*random*/) { cell = 36; }
  Outcome step(std::span<const float> action, Random& /*random*/) {
    const auto move = static_cast<std::size_t>(action[0]);
    const int row = std::clamp((cell / 12) + std::array{-1, 0, 1, 0}[move], 0, 3);
    cell = (12 * row) + std::clamp((cell % 12) + std::array{0, 1, 0, -1}[move], 0, 11);
    const bool fell = cell > 36 && cell < 47;
    if (fell) cell = 36;
    return {.reward = fell ? -100.0F : -1.0F, .terminated = cell == 47};
  }
  void observe(std::span<float> observation) const { observation[0] = static_cast<float>(cell); }
};

/// Gymnasium's slippery FrozenLake, seen as row and column, beside a die that means nothing. The
/// best return within its 100 steps is 0.74.
struct Lake {
  int row = 0;
  int column = 0;
  int die = 0;
  int steps = 0;

  [[nodiscard]] Spaces spaces() const {
    return {{Part::multi_discrete({4, 4, 2})}, Part::discrete(4)};
  }
  void reset(Random& /*random*/) { *this = {}; }
  Outcome step(std::span<const float> action, Random& random) {
    const std::size_t move = (static_cast<std::size_t>(action[0]) + 3 + random.below(3)) % 4;
    row = std::clamp(row + std::array{0, 1, 0, -1}[move], 0, 3);
    column = std::clamp(column + std::array{-1, 0, 1, 0}[move], 0, 3);
    die = static_cast<int>(random.below(2));
    const char ground = "SFFFFHFHFFFHHFFG"[(4 * row) + column];
    return {ground == 'G' ? 1.0F : 0.0F, ground == 'G' || ground == 'H', ++steps == 100};
  }
  void observe(std::span<float> observation) const {
    std::ranges::copy(std::array{row, column, die}, observation.begin());
  }
};

}  // namespace peephole::refine
