#include "peephole/env/vector_env.h"

#include <gmock/gmock.h>

#include "tasks/driver.h"

namespace peephole {
namespace {

using testing::ElementsAre;

/// Counts to 3. Only the action with the count's parity is legal. It lists no state.
struct Counter {
  static Spaces spaces() { return {{Part::discrete(4)}, Part::discrete(2)}; }
  void reset(Random& /*random*/) { count = 0; }
  Outcome step(std::span<const float> action, Random& /*random*/) {
    return {.reward = action[0], .terminated = ++count == 3};
  }
  void observe(std::span<float> observation) const { observation[0] = static_cast<float>(count); }
  void mask(std::span<std::uint8_t> legal) const {
    legal[count % 2] = 1;
    legal[1 - (count % 2)] = 0;
  }

  std::size_t count = 0;
};

TEST(VectorEnv, TheStepThatEndsAnEpisodeShowsTheStartOfTheNext) {
  Driver driver(make_vector_env(Counter(), 1), {0});
  EXPECT_TRUE(driver.env().spaces().masked);
  EXPECT_EQ(driver.step(0), (Step{.observation = {1}}));
  EXPECT_THAT(driver.batch().masks.values(), ElementsAre(0, 1));
  EXPECT_EQ(driver.step(1), (Step{.observation = {2}, .reward = 1}));
  EXPECT_EQ(driver.step(0),
            (Step{.observation = {0}, .terminated = true, .final_observation = {3}}));
  EXPECT_THAT(driver.batch().masks.values(), ElementsAre(1, 0));
}

TEST(VectorEnv, ATaskThatListsNoStateCannotBeSaved) {
  Driver driver(make_vector_env(Counter(), 1), {0});
  EXPECT_TRUE(driver.env().save(0).empty());
  EXPECT_THROW(driver.env().restore(0, {}), Error);
}

TEST(StateWords, ChecksTheWholeWordAgainstTheRange) {
  const auto restore = [](std::int64_t word) {
    StateWords state(std::vector{static_cast<std::uint64_t>(word)});
    std::int16_t value = 0;
    state.whole(value, -3, 5);
    return value;
  };
  EXPECT_EQ(restore(-3), -3);
  EXPECT_EQ(restore(5), 5);
  for (const std::int64_t word : {-4, 6, 65536}) EXPECT_THROW(restore(word), Error);
}

}  // namespace
}  // namespace peephole
