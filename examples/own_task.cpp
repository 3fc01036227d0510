// Defines a task and trains on it, with no Python:
//
//     build/examples/own_task runs/echo
#include <fmt/format.h>

#include <array>
#include <cstdio>

#include "peephole/env/vector_env.h"
#include "peephole/run/agent.h"

namespace {

using namespace peephole;

/// Shows one of three symbols at each step, and pays 1 for naming that of two steps before.
class Echo {
 public:
  [[nodiscard]] static Spaces spaces() { return {{Part::discrete(3)}, Part::discrete(3)}; }

  void reset(Random& random) {
    steps_ = 0;
    shown_ = {-1, -1, static_cast<float>(random.below(3))};
  }

  Outcome step(std::span<const float> action, Random& random) {
    const float reward = action[0] == shown_[0] ? 1 : 0;
    shown_ = {shown_[1], shown_[2], static_cast<float>(random.below(3))};
    return {.reward = reward, .truncated = ++steps_ == 12};
  }

  void observe(std::span<float> observation) const { observation[0] = shown_[2]; }

 private:
  std::array<float, 3> shown_{};
  int steps_ = 0;
};

}  // namespace

int main(int count, char** words) {
  try {
    if (count != 2) fail("usage: own_task FOLDER");
    const Task task{.id = "echo",
                    .threaded = true,
                    .make = [](const Settings& /*settings*/, std::size_t num_envs) {
                      return make_vector_env(Echo(), num_envs);
                    }};
    Agent agent = Agent::start(task, {{"steps", 60'000}, {"ppo.gamma", 0.5}}, words[1]);
    agent.learn();
    fmt::print("{} of 10\n", evaluate(agent.policy(), task, agent.settings(), {}).mean_return);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
