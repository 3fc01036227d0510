// The two marks between which agents on `traffic` lie: random actions, and a scripted controller
// that sees every car. Prints one JSON object.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <numeric>
#include <string>
#include <vector>

#include "peephole/tasks/sumo/controller.h"
#include "peephole/tasks/sumo/traffic_env.h"

namespace {

using peephole::sumo::Approach;
using peephole::sumo::Road;
using peephole::sumo::TrafficEnv;

constexpr std::size_t kEnvs = 16;
/// The same for every environment: stopping at a total would favour short episodes.
constexpr std::size_t kEpisodesOfEnv = 25;
/// Student's t at 97.5%, with 399 degrees of freedom.
constexpr double kQuantile = 1.966;

template <typename Choose>
std::vector<double> play(TrafficEnv& env, Choose choose) {
  peephole::Batch batch(env.spaces(), kEnvs);
  peephole::Table<float> actions(kEnvs, 1);
  std::vector<std::uint64_t> seeds(kEnvs);
  std::iota(seeds.begin(), seeds.end(), 0);
  env.reset(seeds, batch);

  std::vector<double> returns;
  std::vector<double> running(kEnvs);
  std::vector<std::size_t> episodes(kEnvs);
  while (returns.size() < kEnvs * kEpisodesOfEnv) {
    for (std::size_t env_id = 0; env_id < kEnvs; ++env_id) {
      actions[env_id][0] = choose(env.roads()[env_id]) == Approach::kTop ? 0 : 1;
    }
    env.step(actions, batch);
    for (std::size_t env_id = 0; env_id < kEnvs; ++env_id) {
      running[env_id] += batch.rewards[env_id];
      if (!batch.ended(env_id)) continue;
      if (episodes[env_id]++ < kEpisodesOfEnv) returns.push_back(running[env_id]);
      running[env_id] = 0;
    }
  }
  return returns;
}

std::string summary(const std::vector<double>& returns) {
  const auto count = static_cast<double>(returns.size());
  const double mean = std::accumulate(returns.begin(), returns.end(), 0.0) / count;
  double squares = 0;
  for (const double value : returns) squares += (value - mean) * (value - mean);
  const double margin = kQuantile * std::sqrt(squares / (count - 1) / count);
  return fmt::format(R"({{"episodes": {}, "mean_return": {:.3f}, "interval": [{:.3f}, {:.3f}]}})",
                     returns.size(), mean, mean - margin, mean + margin);
}

}  // namespace

int main() try {
  TrafficEnv env(kEnvs);
  const auto scripted = [&](const Road& road) { return control(road, env.roads().loop()); };
  const auto at_random = [random = peephole::Random(0, 1)](const Road& /*road*/) mutable {
    return random.chance(0.5) ? Approach::kTop : Approach::kLeft;
  };
  const std::string controller = summary(play(env, scripted));
  const std::string random = summary(play(env, at_random));
  fmt::print("{{\"controller\": {}, \"random\": {}}}\n", controller, random);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
