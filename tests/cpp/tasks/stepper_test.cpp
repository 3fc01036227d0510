#include "peephole/env/stepper.h"

#include <cmath>

#include "error_matchers.h"
#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

/// Shows the sum of its actions, pays each, and ends after three.
class Adder {
 public:
  static Spaces spaces() { return {{Part::box({-9}, {9})}, Part::box({-1}, {1})}; }
  void reset(Random& /*random*/) { *this = {}; }
  Outcome step(std::span<const float> action, Random& /*random*/) {
    sum_ += action[0];
    return {.reward = std::isinf(action[0]) ? 0 : action[0], .terminated = ++steps_ == 3};
  }
  void observe(std::span<float> observation) const { observation[0] = sum_; }

 private:
  float sum_ = 0;
  int steps_ = 0;
};

Stepper after_actions(const std::vector<float>& actions) {
  Stepper stepper(make_vector_env(Adder(), 1, 0.5), 7);
  stepper.reset(std::vector<std::uint64_t>{0});
  for (const float& action : actions) stepper.step({&action, 1, 1, 1});
  return stepper;
}

TEST(Stepper, CountsAnEpisodeAndKeepsItsLastObservation) {
  Stepper stepper = after_actions({1, 1, 1});
  EXPECT_EQ(stepper.episode_return(0), 1 + 0.5 + 0.25);
  EXPECT_EQ(stepper.episode_length(0), 3);
  EXPECT_EQ(stepper.reached(0)[0], 3);
  EXPECT_EQ(stepper.batch().observations[0][0], 0);
  EXPECT_EQ(stepper.starts()[0], 1);
  stepper.reset(std::vector<std::uint64_t>{0});
  EXPECT_FALSE(stepper.batch().ended(0));
  EXPECT_EQ(after_actions({1, 1, 1, -1}).episode_return(0), -1);
}

TEST(Stepper, NamesTheEnvironmentAndStepOfAFault) {
  EXPECT_THAT([] { after_actions({1, NAN}); },
              fails_with("environment 7, step 2", "reward is NaN"));
  // In an episode's last observation, which nothing acts on.
  EXPECT_THAT([] { after_actions({1, 1, INFINITY}); }, fails_with("step 3", "value 0 is infinite"));
  EXPECT_THAT([] { after_actions({1, 1}).require_end_by(0, 2); }, fails_with("not ended after 2"));
  EXPECT_NO_THROW(after_actions({1, 1, 1}).require_end_by(0, 3));
}

}  // namespace
}  // namespace peephole
