// The marks between which agents on `dead-time` and `inventory` lie: random actions, the best
// linear policy without memory, and the scripted controller. Prints a JSON object for each task.
//
//     sensor_baselines [DELAY LEAD]

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <numeric>
#include <string>
#include <vector>

#include "peephole/core/error.h"
#include "peephole/core/random.h"
#include "peephole/tasks/dead_time.h"
#include "peephole/tasks/inventory.h"

namespace {

using namespace peephole;

/// A constant, and a weight for each of the two signals.
using Weights = std::array<double, 3>;

constexpr std::size_t kSearchEpisodes = 200;
constexpr std::size_t kMeasuredEpisodes = 10'000;
constexpr int kSearchTries = 600;

/// One episode from each seed. `choose` turns an observation into an action.
template <typename Choose>
std::vector<double> play(const Task& task, const Settings& settings, std::uint64_t first_seed,
                         std::size_t episodes, Choose choose) {
  const std::unique_ptr<Env> env = task.make(settings, episodes);
  const Part& space = env->spaces().action;
  Batch batch(env->spaces(), episodes);
  Table<float> actions(episodes, 1);
  std::vector<std::uint64_t> seeds(episodes);
  std::iota(seeds.begin(), seeds.end(), first_seed);
  env->reset(seeds, batch);
  std::vector<double> returns(episodes);
  while (!batch.ended(0)) {  // all episodes have one length
    for (std::size_t row = 0; row < episodes; ++row) {
      const double action = choose(batch.observations[row], space);
      actions[row][0] =
          std::clamp(static_cast<float>(space.is_categorical() ? std::floor(action + 0.5) : action),
                     space.low[0], space.high[0]);
    }
    env->step(actions, batch);
    std::ranges::transform(returns, batch.rewards, returns.begin(), std::plus());
  }
  return returns;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::string summary(const std::vector<double>& returns) {
  const auto count = static_cast<double>(returns.size());
  const double centre = mean(returns);
  double squares = 0;
  for (const double value : returns) squares += (value - centre) * (value - centre);
  const double margin = 1.96 * std::sqrt(squares / (count - 1) / count);
  return fmt::format(R"({{"mean_return": {:.0f}, "interval": [{:.0f}, {:.0f}]}})", centre,
                     centre - margin, centre + margin);
}

/// The signals are taken from `centres`, and the search for `weights` first moves each by `steps`.
void compare(const Task& task, const Overrides& overrides, std::array<double, 2> centres,
             Weights weights, const Weights& steps) {
  Settings settings(task.parameters);
  settings.set(overrides);
  settings.set("task.sensors", 2);  // the episodes are the same among any number
  const auto linear = [&](const Weights& own) {
    return [=](std::span<const float> seen, const Part& /*space*/) {
      return own[0] + (own[1] * (seen[0] - centres[0])) + (own[2] * (seen[1] - centres[1]));
    };
  };
  Random random(0);
  const auto score = [&](const Weights& own) {
    return mean(play(task, settings, kMeasuredEpisodes, kSearchEpisodes, linear(own)));
  };
  double best = score(weights);
  for (int tried = 0; tried < kSearchTries; ++tried) {
    const double scale = std::pow(0.03, static_cast<double>(tried) / kSearchTries);
    Weights moved = weights;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += scale * steps[i] * random.normal();
    if (const double found = score(moved); found > best) {
      best = found;
      weights = moved;
    }
  }

  const auto measure = [&](const auto& choose) {
    return summary(play(task, settings, 0, kMeasuredEpisodes, choose));
  };
  const std::string at_random = measure([&](std::span<const float> /*seen*/, const Part& space) {
    return space.is_categorical() ? static_cast<double>(random.below(space.count(0)))
                                  : random.uniform(space.low[0], space.high[0]);
  });
  const std::string memoryless = measure(linear(weights));
  settings.set(task.baselines.front().second);
  fmt::print(
      R"({{"task": "{}", "random": {}, "memoryless": {}, "weights": [{:.4f}], "controller": {}}})"
      "\n",
      task.id, at_random, memoryless, fmt::join(weights, ", "), measure(linear({})));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words.size() != 2) fail("usage: sensor_baselines [DELAY LEAD]");
  compare(dead_time_task(), words.empty() ? Overrides() : Overrides{{"task.delay", words[0]}},
          {60, 60}, {0, 0, 0}, {0.05, 0.02, 0.02});
  compare(inventory_task(), words.empty() ? Overrides() : Overrides{{"task.lead", words[1]}},
          {0, 6}, {0.75, 0, 0.125}, {0.2, 0.02, 0.05});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
