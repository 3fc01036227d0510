// Seconds for the paper's check for a split, on logs of random play in the cheese maze.
#include <fmt/format.h>

#include <chrono>

#include "peephole/refine/live_task.h"
#include "peephole/refine/split_search.h"
#include "peephole/tasks/cheese_maze.h"

int main() try {
  using namespace peephole;
  using namespace peephole::refine;
  const Task task = cheese_maze_task();
  const Settings settings = configure(task, {{"refine.method", "paper"}});
  const Config config(settings);
  for (const std::size_t steps : {100'000, 1'000'000}) {
    LiveTask live(task, settings);
    Log log(live.actions().size());
    Random random;
    const auto any = [&](std::uint32_t) {
      return static_cast<std::uint32_t>(random.below(log.action_count()));
    };
    while (log.rows() - log.episodes().size() < steps) live.play(any, log, random);
    Representation representation(config.start, live.features());
    for (const State& state : live.states()) representation.meet(state);

    const auto began = std::chrono::steady_clock::now();
    const auto found = find_splits({log, live.states(), live.features(), representation},
                                   *tree_evaluator(log, config), {}, config, random);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    fmt::print("{} steps: {:.2f} s on {} threads, {} candidates\n", steps, taken.count(),
               config.threads, found.size());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
