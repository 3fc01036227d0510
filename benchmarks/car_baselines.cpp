// The paper's two linear baselines on `mountain-car`, which see its position and velocity:
//
//     car_baselines TILINGS SIDE RATE VELOCITY SEED
//
// It is Q-learning on TILINGS offset grids of SIDE x SIDE, and prints the returns of 200 episodes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "peephole/core/error.h"
#include "peephole/core/random.h"
#include "peephole/tasks/mountain_car.h"

namespace {

using namespace peephole;

constexpr double kGamma = 0.99;
/// Values start at 0, which is optimistic, so little else is needed to explore.
constexpr double kEpsilon = 0.01;

class TiledValues {
 public:
  using Values = std::array<double, 3>;

  TiledValues(Part space, std::size_t tilings, std::size_t side)
      : space_(std::move(space)),
        tilings_(tilings),
        side_(side),
        weights_(tilings * (side + 1) * (side + 1)) {}

  Values operator()(std::span<const float> state) const {
    Values values{};
    for (std::size_t tiling = 0; tiling < tilings_; ++tiling) {
      std::ranges::transform(values, weights_[tile(tiling, state)], values.begin(), std::plus());
    }
    return values;
  }

  void add(std::span<const float> state, std::size_t action, double change) {
    for (std::size_t tiling = 0; tiling < tilings_; ++tiling) {
      weights_[tile(tiling, state)][action] += change / static_cast<double>(tilings_);
    }
  }

 private:
  [[nodiscard]] std::size_t tile(std::size_t tiling, std::span<const float> state) const {
    std::size_t index = tiling;
    for (const std::size_t axis : {0, 1}) {
      const double part = (state[axis] - space_.low[axis]) / (space_.high[axis] - space_.low[axis]);
      const double offset = static_cast<double>(tiling) / static_cast<double>(tilings_);
      index = (index * (side_ + 1)) +
              static_cast<std::size_t>((part * static_cast<double>(side_)) + offset);
    }
    return index;
  }

  Part space_;
  std::size_t tilings_;
  std::size_t side_;
  std::vector<Values> weights_;
};

std::vector<double> learn(const std::vector<std::string>& arguments) {
  const Task task = mountain_car_task();
  Settings settings(task.parameters);
  settings.set({{"task.reveal", true}, {"task.velocity", arguments[3]}});
  const auto env = task.make(settings, 1);
  Batch batch(env->spaces(), 1);
  TiledValues values(env->spaces().observation[0], std::stoul(arguments[0]),
                     std::stoul(arguments[1]));
  const double rate = std::stod(arguments[2]);
  Random random(std::stoul(arguments[4]));
  env->reset(std::vector{random.next()}, batch);

  std::vector<double> returns(200);
  Table<float> taken(1, 1);
  for (std::size_t episode = 0; episode < returns.size(); episode += batch.ended(0) ? 1 : 0) {
    const std::array state{batch.observations[0][0], batch.observations[0][1]};
    const TiledValues::Values now = values(state);
    const std::size_t action =
        random.chance(kEpsilon) ? random.below(3) : std::ranges::max_element(now) - now.begin();
    taken[0][0] = static_cast<float>(action);
    env->step(taken, batch);
    const auto next = batch.ended(0) ? batch.final_observations[0] : batch.observations[0];
    const double later = batch.terminated[0] != 0 ? 0 : std::ranges::max(values(next));
    values.add(state, action, rate * (batch.rewards[0] + (kGamma * later) - now[action]));
    returns[episode] += batch.rewards[0];
  }
  return returns;
}

}  // namespace

int main(int count, char** words) try {
  if (count != 6) fail("usage: car_baselines TILINGS SIDE RATE VELOCITY SEED");
  fmt::print("[{}]\n", fmt::join(learn({words + 1, words + count}), ", "));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
