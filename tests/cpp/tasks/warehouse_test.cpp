#include "peephole/tasks/warehouse.h"

#include <gtest/gtest.h>

#include <numeric>

#include "tasks/driver.h"

namespace peephole {
namespace {

constexpr float kUp = 0;
constexpr float kDown = 1;
constexpr float kLeft = 2;
constexpr float kRight = 3;
constexpr std::size_t kFirstItem = 49;

std::ptrdiff_t robot(const std::vector<float>& observation) {
  return std::ranges::find(observation, 1) - observation.begin();
}

TEST(Warehouse, TheRobotStartsAtTheCentreAndStopsAtTheWalls) {
  Driver driver(warehouse_task(), {0});
  EXPECT_EQ(driver.env().spaces().describe(), "MultiBinary(73) -> Discrete(4)");
  EXPECT_EQ(robot(driver.observation()), 24);
  for (const auto& [action, cell] : {std::pair{kUp, 3}, {kLeft, 0}, {kDown, 42}, {kRight, 48}}) {
    for (int i = 0; i < 8; ++i) driver.step(action);
    EXPECT_EQ(robot(driver.observation()), cell);
  }
}

TEST(Warehouse, AnItemCanBeCollectedForEightSteps) {
  // Item 11 lies three moves to the left of the centre. The robot idles on inner cells first.
  const auto reward_at = [](int arrival) {
    Driver driver(warehouse_task(), {0});
    std::vector<std::uint64_t> state(2 + 24);
    state[1] = arrival % 2 == 1 ? 24 : 25;
    state[2 + 11] = 8;
    driver.set_state(state);
    const int walk = arrival % 2 == 1 ? 3 : 4;
    for (int t = 0; t < arrival - walk; ++t) driver.step(t % 2 == 0 ? kUp : kDown);
    for (int t = 1; t < walk; ++t) driver.step(kLeft);
    return driver.step(kLeft).reward;
  };
  EXPECT_EQ(reward_at(3), 1);
  EXPECT_EQ(reward_at(8), 1);
  EXPECT_EQ(reward_at(9), 0);
}

TEST(Warehouse, ACollectedItemIsGone) {
  // Standing on an edge cell, each step after the third pays what the step before spawned.
  Driver driver(warehouse_task(), {0});
  double total = 0;
  for (int t = 0; t < 20'000; ++t) {
    const Step step = driver.step(kUp);
    ASSERT_FALSE(step.terminated);
    ASSERT_EQ(step.truncated, t % 100 == 99);
    if (t % 100 >= 3) total += step.reward;
  }
  EXPECT_NEAR(total / 200, 97 * 0.05, 0.6);  // 4 standard errors
}

TEST(Warehouse, CornersGetTwoTriesAtAnItem) {
  std::vector<std::uint64_t> seeds(20'000);
  std::iota(seeds.begin(), seeds.end(), 0);
  Driver driver(warehouse_task(), seeds);
  for (std::size_t item = 0; item < 24; ++item) {
    double count = 0;
    for (std::size_t env_id = 0; env_id < seeds.size(); ++env_id) {
      count += driver.batch().observations[env_id][kFirstItem + item];
    }
    const bool corner = item == 0 || item == 6 || item == 17 || item == 23;
    EXPECT_NEAR(count / 20'000, corner ? 0.0975 : 0.05, 0.008) << item;
  }
}

}  // namespace
}  // namespace peephole
