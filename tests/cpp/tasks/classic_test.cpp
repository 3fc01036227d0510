// The expected values are Gymnasium 1.4.0's, from the same states and actions.

#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cmath>

#include "peephole/tasks/cartpole.h"
#include "peephole/tasks/pendulum.h"
#include "tasks/driver.h"

namespace peephole {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::FloatNear;

std::uint64_t word(double value) { return std::bit_cast<std::uint64_t>(value); }

TEST(CartPole, FallsAsGymnasiumsDoes) {
  Driver driver(cartpole_task(), {0});
  driver.set_state({0, word(0.01), word(-0.02), word(0.03), word(0.04)});
  std::vector<Step> steps;
  for (int t = 1; t <= 15; ++t) {
    steps.push_back(driver.step(t % 3 != 0 ? 1 : 0));
    EXPECT_EQ(steps.back().reward, 1);
    EXPECT_EQ(steps.back().terminated, t == 15);
  }
  EXPECT_THAT(steps[9].observation, ElementsAre(FloatEq(0.08774405F), FloatEq(-0.08041042F)));
  EXPECT_THAT(steps[14].final_observation,
              ElementsAre(FloatEq(0.17968088F), FloatEq(-0.22422335F)));
}

TEST(CartPole, EndsAtTheEdgeOfTheTrack) {
  Driver driver(cartpole_task(), {0});
  driver.set_state({0, word(-2.37), word(-1), word(0), word(0)});
  EXPECT_FALSE(driver.step(0).ended());
  EXPECT_TRUE(driver.step(0).terminated);
}

TEST(CartPole, IsCutOffAt500Steps) {
  Driver driver(cartpole_task(), {0});
  float last_angle = driver.observation()[1];
  for (int t = 1; t <= 500; ++t) {
    const float angle = driver.observation()[1];
    const Step step = driver.step(angle + (25 * (angle - last_angle)) > 0 ? 1 : 0);
    last_angle = angle;
    ASSERT_FALSE(step.terminated);
    ASSERT_EQ(step.truncated, t == 500);
  }
}

TEST(Pendulum, SwingsAsGymnasiumsDoesAndIsCutOffAt200Steps) {
  Driver driver(pendulum_task(), {0});
  driver.set_state({0, word(2.5), word(0.5)});
  const std::array torques = {2.0F, 1.5F, 3.0F, -0.25F};
  double total = 0;
  Step step;
  for (std::size_t t = 1; t <= 200; ++t) {
    step = driver.step(torques.at(t % 4));
    total += step.reward;
    ASSERT_FALSE(step.terminated);
    ASSERT_EQ(step.truncated, t == 200);
  }
  EXPECT_THAT(step.final_observation,
              ElementsAre(FloatNear(-0.70833945F, 1e-6F), FloatNear(-0.705872F, 1e-6F)));
  EXPECT_NEAR(total, -1357.13307, 1e-4);
}

TEST(Pendulum, TurnsNoFasterThan8RadiansASecond) {
  Driver driver(pendulum_task(), {0});
  driver.set_state({0, word(1), word(7.9)});
  EXPECT_FLOAT_EQ(driver.step(2).observation[0], std::cos(1 + (8 * 0.05)));
}

}  // namespace
}  // namespace peephole
