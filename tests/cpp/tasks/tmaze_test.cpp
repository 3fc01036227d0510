#include "peephole/tasks/tmaze.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "tasks/driver.h"

namespace peephole {
namespace {

TEST(TMaze, PaysAtTheJunctionForTheTurnThatMatchesTheCue) {
  Driver driver(tmaze_task(), {0}, {{"task.length", "3"}});
  int positive = 0;
  for (int episode = 0; episode < 400; ++episode) {
    const float cue = driver.observation()[0];
    ASSERT_EQ(driver.observation(), (std::vector<float>{cue > 0 ? 1.0F : -1.0F, 0}));
    positive += cue > 0 ? 1 : 0;
    ASSERT_EQ(driver.step(0), (Step{.observation = {0, 0}}));
    ASSERT_EQ(driver.step(1), (Step{.observation = {0, 0}}));
    ASSERT_EQ(driver.step(0), (Step{.observation = {0, 1}}));
    const Step last = driver.step(episode % 2 == 1 ? 1 : 0);
    ASSERT_TRUE(last.terminated);
    ASSERT_EQ(last.reward, episode % 2 == 1 ? cue : -cue);
  }
  EXPECT_NEAR(positive, 200, 40);  // 4 standard deviations
}

TEST(TMaze, WithXorAPositiveProbeAtTheJunctionReversesTheCue) {
  Driver driver(tmaze_task(), {0}, {{"task.length", 2}, {"task.xor", true}});
  std::array<int, 4> cases{};
  for (int episode = 0; episode < 400; ++episode) {
    const float cue = driver.observation()[0];
    ASSERT_EQ(driver.observation(), (std::vector<float>{cue > 0 ? 1.0F : -1.0F, 0, 0}));
    ASSERT_EQ(driver.step(0), (Step{.observation = {0, 0, 0}}));
    const float probe = driver.step(0).observation[2];
    ASSERT_EQ(driver.observation(), (std::vector<float>{0, 1, probe > 0 ? 1.0F : -1.0F}));
    ASSERT_EQ(driver.step(episode % 2 == 1 ? 1 : 0).reward,
              (episode % 2 == 1 ? -cue : cue) * probe);
    ++cases.at((cue > 0 ? 2 : 0) + (probe > 0 ? 1 : 0));
  }
  for (const int count : cases) EXPECT_NEAR(count, 100, 35);  // 4 standard deviations
}

TEST(TMaze, MayBeTenThousandLongOrWide) {
  const std::vector<Step> steps = Driver(tmaze_task(), {0}, {{"task.length", 10'000}}).play(10'001);
  EXPECT_EQ(std::ranges::find_if(steps, &Step::ended) - steps.begin(), 10'000);
  EXPECT_EQ(Driver(tmaze_task(), {0}, {{"task.noise", 10'000}}).step(0).observation.size(), 10'002);
}

TEST(TMaze, HasElevenStepsByDefault) {
  const std::vector<Step> steps = Driver(tmaze_task(), {0}).play(11);
  EXPECT_EQ(std::ranges::find_if(steps, &Step::ended) - steps.begin(), 10);
}

TEST(TMaze, NoiseIsFairAndUnrelatedAcrossStepsAndInputs) {
  const std::vector<Step> steps = Driver(tmaze_task(), {0}, {{"task.noise", "70"}}).play(1601);
  ASSERT_EQ(steps[0].observation.size(), 72);
  for (std::size_t input = 2; input < 72; ++input) {
    std::array<float, 3> sums{};
    for (std::size_t t = 1; t < steps.size(); ++t) {
      const float value = steps[t].observation[input];
      ASSERT_EQ(std::abs(value), 1);
      sums[0] += value;
      sums[1] += value * steps[t - 1].observation[input];
      sums[2] += value * steps[t].observation[input == 2 ? 3 : 2];
    }
    for (const float sum : sums) EXPECT_NEAR(sum, 0, 180) << input;  // 4.5 standard deviations
  }
}

}  // namespace
}  // namespace peephole
