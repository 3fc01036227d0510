#include "peephole/env/flicker.h"

#include <gmock/gmock.h>

#include "peephole/env/vector_env.h"
#include "tasks/driver.h"

namespace peephole {
namespace {

/// Always shows the same, and pays 1 for each of its three steps.
struct Still {
  static Spaces spaces() {
    return {{Part::box({1}, {9}), Part::discrete(2, 4), Part::image({1, 2})}, Part::discrete(2)};
  }
  void reset(Random& /*random*/) { steps = 0; }
  Outcome step(std::span<const float> /*action*/, Random& /*random*/) { return {1, ++steps == 3}; }
  static void observe(std::span<float> observation) {
    std::ranges::copy(std::vector<float>{7, 4, 200, 200}, observation.begin());
  }
  int steps = 0;
};

TEST(Flicker, BlanksWholeObservationsAtTheGivenRateAndNothingElse) {
  const std::vector<float> shown = {7, 4, 200, 200};
  const std::vector<float> blank = {0, 6, 0, 0};
  Driver driver(flickering(make_vector_env(Still(), 1), 0.25), {1});
  EXPECT_EQ(driver.env().spaces().fault_in_observation(blank), "");
  int blanks = 0;
  int blank_finals = 0;
  for (const Step& step : driver.play(3000)) {
    ASSERT_THAT(step.observation, testing::AnyOf(shown, blank));
    ASSERT_EQ(step.reward, 1);
    blanks += step.observation == blank ? 1 : 0;
    blank_finals += step.final_observation == blank ? 1 : 0;
  }
  EXPECT_NEAR(blanks, 750, 95);  // four deviations
  EXPECT_NEAR(blank_finals, 250, 55);
}

}  // namespace
}  // namespace peephole
