// Loads a policy and steps it through one episode. It reads each observation's values from standard
// input, and prints each action:
//
//     echo 2 0 1 1 0 | build/examples/step_policy runs/echo/policy.safetensors
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <iostream>

#include "peephole/core/error.h"
#include "peephole/policy/actor.h"

int main(int count, char** words) {
  using namespace peephole;
  try {
    if (count != 2) fail("usage: step_policy POLICY.safetensors < OBSERVATIONS");
    const Policy policy = Policy::load(words[1]);
    Actor actor(policy);
    // One row for each environment. The state is the agent's memory.
    Table<float> observation(1, policy.spaces().observation_width());
    Table<float> state(1, actor.state_width());
    std::uint8_t episode_start = 1;
    while (!(std::cin >> std::ws).eof()) {
      for (float& value : observation[0]) {
        if (!(std::cin >> value)) fail("an observation needs {} numbers", observation.columns());
      }
      const Actor::Decision decision = actor.act({observation, {&episode_start, 1}}, state);
      fmt::print("{}\n", fmt::join(decision.actions[0], " "));
      episode_start = 0;
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
