#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "peephole/core/error.h"
#include "peephole/tasks/builtin.h"
#include "peephole/tasks/pomdp/model_task.h"
#include "peephole/tasks/pomdp/parser.h"
#include "tasks/driver.h"
#ifdef PEEPHOLE_HAS_SUMO
#include "peephole/tasks/sumo/traffic.h"
#endif

namespace peephole {

// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest finds it by its argument
void PrintTo(const Task& task, std::ostream* out) { *out << task.id; }

namespace {

/// More than two episodes of any task.
constexpr std::size_t kSteps = 1100;
constexpr float kUnwritten = std::numeric_limits<float>::quiet_NaN();

std::vector<Task> savable_tasks() {
  std::vector<Task> tasks = builtin_tasks();
  tasks.push_back(pomdp::model_task(
      pomdp::parse("discount: 0.9 values: cost states: 3 actions: 2 observations: 2 T: * uniform "
                   "O: 0 uniform O: 1 : * 0.2 0.8 R: 1 : 2 : * : * 5",
                   "model"),
      "model"));
  return tasks;
}

/// These start in one state, which they also come back to, and draw no random numbers.
bool is_deterministic(const Task& task) {
  return task.id == "cheese-maze" || task.id == "mountain-car";
}

std::vector<Task> every_task() {
  std::vector<Task> tasks = savable_tasks();
#ifdef PEEPHOLE_HAS_SUMO
  tasks.push_back(traffic_task());
#endif
  return tasks;
}

std::string name(const testing::TestParamInfo<Task>& info) {
  std::string id = info.param.id;
  std::ranges::replace(id, '-', '_');
  return id;
}

bool inside(const Spaces& spaces, std::span<const float> values) {
  std::size_t next = 0;
  for (const Part& part : spaces.observation) {
    for (std::size_t i = 0; i < part.width(); ++i, ++next) {
      if (values[next] < part.low[i] || values[next] > part.high[i]) return false;
    }
  }
  return spaces.fault_in_observation(values).empty();
}

using Conformance = testing::TestWithParam<Task>;
INSTANTIATE_TEST_SUITE_P(Tasks, Conformance, testing::ValuesIn(every_task()), name);

TEST_P(Conformance, DeclaresItsFacts) {
  Driver driver(GetParam(), {1, 2, 3});
  EXPECT_NO_THROW(driver.env().spaces().validate());
  EXPECT_EQ(driver.env().num_envs(), 3);
  EXPECT_FALSE(GetParam().summary.empty());
  for (const Setting& parameter : GetParam().parameters) {
    EXPECT_TRUE(parameter.key.starts_with("task."));
    EXPECT_FALSE(parameter.help.empty());
  }
}

TEST_P(Conformance, WritesWholeObservationsInsideItsSpace) {
  Driver driver(GetParam(), {1, 2});
  const Spaces& spaces = driver.env().spaces();
  EXPECT_TRUE(inside(spaces, driver.observation(1)));
  std::size_t episodes = 0;
  std::size_t renewed = 0;
  Random random(5);
  for (std::size_t i = 0; i < kSteps; ++i) {
    std::ranges::fill(driver.batch().observations.values(), kUnwritten);
    std::ranges::fill(driver.batch().final_observations.values(), kUnwritten);
    std::ranges::fill(driver.batch().rewards, kUnwritten);
    const Step step =
        driver.step(random.chance(0.5) ? spaces.action.low[0] : spaces.action.high[0], 1);
    ASSERT_TRUE(std::isfinite(step.reward));
    ASSERT_TRUE(inside(spaces, step.observation)) << "step " << i;
    ASSERT_EQ(spaces.fault_in_mask(driver.batch().masks[1]), "");
    if (step.ended()) {
      ++episodes;
      ASSERT_TRUE(inside(spaces, step.final_observation)) << "step " << i;
      renewed += step.final_observation != step.observation ? 1 : 0;
    } else {
      ASSERT_TRUE(std::isnan(driver.batch().final_observations[1][0]));
    }
  }
  EXPECT_GE(episodes, 2);
  EXPECT_GE(renewed, is_deterministic(GetParam()) ? 1 : episodes);
}

TEST_P(Conformance, TheSeedDecidesTheTrajectory) {
  Driver driver(GetParam(), {1, 2});
  const std::vector<Step> first = driver.play(kSteps);
  driver.reset({3, 4});
  EXPECT_EQ(driver.play(kSteps) == first, is_deterministic(GetParam()));
  driver.reset({1, 2});
  EXPECT_TRUE(driver.play(kSteps) == first);
}

TEST_P(Conformance, RefusesTheWrongNumberOfSeeds) {
  Driver driver(GetParam(), {1, 2});
  EXPECT_THROW(driver.reset({1}), Error);
}

using SavableAndThreaded = testing::TestWithParam<Task>;
INSTANTIATE_TEST_SUITE_P(Tasks, SavableAndThreaded, testing::ValuesIn(savable_tasks()), name);

TEST_P(SavableAndThreaded, AnEnvDoesNotDependOnItsNeighbours) {
  EXPECT_TRUE(GetParam().threaded);
  EXPECT_TRUE(Driver(GetParam(), {5, 6, 7}).play(kSteps, 2) ==
              Driver(GetParam(), {7}).play(kSteps));
}

TEST_P(SavableAndThreaded, RevealingAddsNamedValuesAndChangesNothingElse) {
  const std::vector<Feature> features = GetParam().features(Settings(GetParam().parameters));
  const std::vector<Step> plain = Driver(GetParam(), {3}).play(200);
  std::vector<Step> revealed = Driver(GetParam(), {3}, {{"task.reveal", true}}).play(200);
  for (std::size_t step = 0; step < plain.size(); ++step) {
    std::vector<float>& values = revealed[step].observation;
    ASSERT_EQ(values.size(), features.size());
    ASSERT_GT(values.size(), plain[step].observation.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_LT(features[i].level(values[i]), features[i].levels());
    values.resize(plain[step].observation.size());
    ASSERT_EQ(values, plain[step].observation);
  }
}

TEST_P(SavableAndThreaded, ARestoredEnvGoesOnExactly) {
  Driver original(GetParam(), {1, 2});
  for (const std::size_t steps : {0, 7, 130}) {
    original.play(steps);
    Driver restored(GetParam(), {8});
    restored.env().restore(0, original.env().save(1));
    EXPECT_TRUE(restored.play(kSteps) == original.play(kSteps, 1));
  }
}

TEST_P(SavableAndThreaded, ABadStateIsRefusedAndChangesNothing) {
  Driver driver(GetParam(), {1});
  Env& env = driver.env();
  const std::vector<std::uint64_t> before = env.save(0);
  const std::vector<std::uint64_t> other = Driver(GetParam(), {2}).env().save(0);

  std::vector<std::vector<std::uint64_t>> bad(5, other);
  bad[0].clear();
  bad[1].pop_back();
  bad[2].push_back(0);
  std::fill_n(bad[3].begin(), 4, 0);                               // a generator that is stuck
  std::fill(bad[4].begin() + 4, bad[4].end(), ~std::uint64_t{0});  // -1, huge or NaN
  for (const auto& words : bad) EXPECT_THROW(env.restore(0, words), Error);
  EXPECT_THROW(env.restore(1, other), Error);
  EXPECT_EQ(env.save(0), before);
}

TEST_P(SavableAndThreaded, ADamagedWordIsRefusedOrHarmless) {
  Driver driver(GetParam(), {1});
  const std::vector<std::uint64_t> sound = driver.env().save(0);
  for (std::size_t word = 0; word < sound.size(); ++word) {
    for (const std::uint64_t value : {49UL, 1UL << 32U, 0x7ffUL << 52U, ~0UL}) {
      std::vector<std::uint64_t> damaged = sound;
      damaged[word] = value;
      try {
        driver.env().restore(0, damaged);
      } catch (const Error&) {
        continue;
      }
      for (const Step& step : driver.play(12)) {
        ASSERT_TRUE(inside(driver.env().spaces(), step.observation)) << "word " << word;
      }
    }
  }
}

}  // namespace
}  // namespace peephole
