#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <set>

#include "peephole/tasks/dead_time.h"
#include "peephole/tasks/inventory.h"
#include "tasks/driver.h"

namespace peephole {
namespace {

/// The two signals alone, and then what is hidden.
Driver bare_driver(const Task& task, std::uint64_t seed, Overrides overrides = {}) {
  overrides.insert(overrides.end(), {{"task.sensors", 2}, {"task.reveal", true}});
  return {task, {seed}, overrides};
}

template <typename Choose>
double mean_of_ten_episodes(Driver driver, Choose choose) {
  double total = 0;
  for (int episodes = 0; episodes < 10;) {
    const Step step = driver.step(choose(driver.observation()));
    total += step.reward;
    episodes += step.ended() ? 1 : 0;
  }
  return total / 10;
}

TEST(DeadTime, TheValveActsAfterTheDeadTimeThroughAFirstOrderLag) {
  for (const int delay : {0, 20, 40}) {
    Driver opened = bare_driver(dead_time_task(), 1, {{"task.delay", delay}});
    Driver shut = bare_driver(dead_time_task(), 1, {{"task.delay", delay}});
    for (int step = 1; step <= 60; ++step) {
      const std::vector<float> seen = opened.step(0.5).observation;
      ASSERT_NEAR(seen[0] - shut.step(0).observation[0],
                  10 * (1 - std::pow(0.8, std::max(step - delay, 0))), 1e-4);
      ASSERT_NEAR(seen[3], 10 * (1 - std::pow(0.8, step)), 1e-4);
    }
  }
}

TEST(DeadTime, AStepCostsTheDistanceFromTheSetpointAndAnEpisodeHas400) {
  Driver driver = bare_driver(dead_time_task(), 2);
  for (int count = 1; count < 400; ++count) {
    const float setpoint = driver.observation()[1];
    const Step step = driver.step(0);
    ASSERT_FALSE(step.ended());
    ASSERT_NEAR(step.reward, -std::abs(60 + step.observation[2] - setpoint), 1e-4);
    ASSERT_NEAR(step.observation[0], 60 + step.observation[2], 0.35);
  }
  EXPECT_TRUE(driver.step(0).truncated);
}

TEST(DeadTime, TheSmithPredictorSettlesRightAfterTheDeadTime) {
  int steady = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Driver driver = bare_driver(dead_time_task(), seed, dead_time_task().baselines.at(0).second);
    const std::vector<float> first = driver.observation();
    const std::vector<Step> steps = driver.play(80);
    const std::vector<float>& last = steps.back().observation;
    if (last[1] != first[1] || last[2] != first[2]) continue;  // a new setpoint or load
    ++steady;
    for (std::size_t t = 0; t < 30; ++t)
      ASSERT_NEAR(steps[t].reward, -std::abs(60 + first[2] - first[1]), 1e-4);
    // A valve that is fully open covers the greatest error, 15 degrees, in 7 steps.
    for (std::size_t t = 37; t < 80; ++t) ASSERT_NEAR(steps[t].reward, 0, 0.35);
  }
  EXPECT_GE(steady, 5);  // 30 x 0.995^160 is 13
}

TEST(Inventory, AnOrderArrivesAfterTheLeadTimeAndCostsFollowTheStock) {
  Driver driver = bare_driver(inventory_task(), 1, {{"task.lead", 3}});
  EXPECT_THAT(driver.observation(), testing::ElementsAre(24, 0, 0));
  const std::vector<float> cases = {2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  const std::vector<float> arrived = {0, 0, 0, 16, 0, 8, 0, 0, 0, 0, 0, 0};
  const std::vector<float> on_order = {16, 16, 24, 8, 8, 0, 0, 0, 0, 0, 0, 0};
  float stock = 24;
  for (std::size_t t = 0; t < cases.size(); ++t) {
    const Step step = driver.step(cases[t]);
    stock += arrived[t] - step.observation[1];
    EXPECT_EQ(step.observation[0], stock);
    EXPECT_EQ(step.observation[2], on_order[t]);
    EXPECT_EQ(step.reward, stock > 0 ? -stock : 4 * stock);
  }
  EXPECT_LT(stock, 0);
}

TEST(Inventory, DemandIsPoissonWithAMeanOfSixAndAnEpisodeHas300Steps) {
  const std::vector<Step> steps = bare_driver(inventory_task(), 2).play(9000);
  double sum = 0;
  double squares = 0;
  for (std::size_t t = 0; t < steps.size(); ++t) {
    ASSERT_EQ(steps[t].truncated, t % 300 == 299);
    const double demand = (steps[t].ended() ? steps[t].final_observation : steps[t].observation)[1];
    sum += demand;
    squares += (demand - 6) * (demand - 6);
  }
  EXPECT_NEAR(sum / 9000, 6, 0.12);  // 4.5 standard deviations
  EXPECT_NEAR(squares / 9000, 6, 0.42);
}

TEST(Inventory, TheControllerOrdersUpToTheBestBaseStockLevel) {
  // Demand over 11 steps has a mean of 66 and a deviation of 8.1, and whole cases add 3.5 +- 2.3.
  // The fractile of 0.8 is 0.84 deviations up: 66 + 0.84 x 8.44 - 3.5 = 69.6.
  const auto up_to = [](float level) {
    return mean_of_ten_episodes(
        bare_driver(inventory_task(), 3), [=](const std::vector<float>& seen) {
          return std::clamp(std::ceil((level - seen[0] - seen[2]) / 8), 0.0F, 2.0F);
        });
  };
  const double scripted = mean_of_ten_episodes(
      bare_driver(inventory_task(), 3, inventory_task().baselines.at(0).second),
      [](const std::vector<float>& /*seen*/) { return 0.0F; });
  EXPECT_EQ(scripted, up_to(70));
  EXPECT_GT(scripted, up_to(64));
  EXPECT_GT(scripted, up_to(76));
}

TEST(Sensors, IdleOnesChangeNothingAndIgnoreTheActions) {
  for (const Task& task : {dead_time_task(), inventory_task()}) {
    Settings settings(task.parameters);
    const std::vector<Feature> features = task.features(settings);
    settings.set("task.sensors", 2);
    const std::vector<Feature> signals = task.features(settings);
    std::set<std::string> names;
    for (const Feature& feature : features) names.insert(feature.name);
    EXPECT_EQ(names.size(), features.size());

    Driver wide(task, {1});
    Driver other(task, {1});
    Driver bare = bare_driver(task, 1);
    ASSERT_EQ(wide.observation().size(), 200);
    for (int count = 0; count < 50; ++count) {
      const std::vector<float> before = wide.observation();
      const Step step = wide.step(1);
      const Step expected = bare.step(1);
      other.step(0);
      ASSERT_EQ(step.reward, expected.reward);
      const std::vector<float> others = other.observation();
      std::size_t shown = 0;
      for (std::size_t place = 0; place < 200; ++place) {
        if (features[place].name == signals[shown].name) {
          ASSERT_EQ(step.observation[place], expected.observation[shown++]);
        } else {
          ASSERT_EQ(step.observation[place], others[place]);
        }
      }
      ASSERT_EQ(shown, 2);
      ASSERT_GT(std::inner_product(before.begin(), before.end(), step.observation.begin(), 0,
                                   std::plus(), std::not_equal_to()),
                190);
    }
  }
}

}  // namespace
}  // namespace peephole
