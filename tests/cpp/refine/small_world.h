#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/log/view.h"

namespace peephole::refine {

/// A random MDP of four states and two actions, which starts in state 0.
struct SmallWorld {
  static constexpr std::size_t kStates = 4;

  explicit SmallWorld(Random& random) {
    for (std::size_t pair = 0; pair < rewards.size(); ++pair) {
      rewards[pair] = random.uniform(-1, 1);
      next[pair] = {static_cast<std::uint32_t>(random.below(kStates)),
                    static_cast<std::uint32_t>(random.below(kStates))};
    }
  }

  /// Of random actions.
  Log log(std::size_t episodes, std::size_t steps, Random& random) const {
    Log played(2);
    for (std::size_t episode = 0; episode < episodes; ++episode) {
      std::uint32_t state = 0;
      for (std::size_t step = 0; step < steps; ++step) {
        const auto action = static_cast<std::uint32_t>(random.below(2));
        played.add(state, action, rewards[(2 * state) + action]);
        state = next[(2 * state) + action][random.below(2)];
      }
      played.end(state, false);
    }
    return played;
  }

  /// Exactly, over `steps` steps. `second(state)` is the probability of action 1.
  template <typename Policy>
  double value(const Policy& second, double gamma, std::size_t steps) const {
    std::array<double, kStates> values{};
    for (; steps > 0; --steps) {
      std::array<double, kStates> earlier{};
      for (std::size_t pair = 0; pair < rewards.size(); ++pair) {
        const double probability = pair % 2 == 1 ? second(pair / 2) : 1 - second(pair / 2);
        earlier[pair / 2] +=
            probability *
            (rewards[pair] + (gamma * (values[next[pair][0]] + values[next[pair][1]]) / 2));
      }
      values = earlier;
    }
    return values[0];
  }

  std::array<double, 2 * kStates> rewards{};
  /// Two equally likely states.
  std::array<std::array<std::uint32_t, 2>, 2 * kStates> next{};
  /// States 0 and 2 look alike, and so do 1 and 3.
  View view{2, {0, 1, 0, 1}};
};

}  // namespace peephole::refine
