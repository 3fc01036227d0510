#include "peephole/env/distractors.h"

#include <gmock/gmock.h>

#include <cmath>

#include "error_matchers.h"
#include "peephole/env/vector_env.h"
#include "peephole/env/wrappers.h"
#include "peephole/tasks/cartpole.h"
#include "peephole/tasks/tmaze.h"
#include "tasks/driver.h"

namespace peephole {
namespace {

Settings wrapped_settings(const Task& task, const Overrides& overrides) {
  std::vector<Setting> declared = wrapper_settings(task);
  declared.insert(declared.end(), task.parameters.begin(), task.parameters.end());
  Settings settings(declared);
  settings.set(overrides);
  return settings;
}

Driver wrapped_driver(const Task& task, const std::vector<std::uint64_t>& seeds,
                      const Overrides& overrides) {
  return {with_wrappers(task).make(wrapped_settings(task, overrides), seeds.size()), seeds};
}

/// Has the given parts, and is never stepped.
struct Shaped {
  [[nodiscard]] Spaces spaces() const { return {parts, Part::discrete(2)}; }
  static void reset(Random& /*random*/) {}
  static Outcome step(std::span<const float> /*action*/, Random& /*random*/) { return {}; }
  static void observe(std::span<float> /*observation*/) {}
  std::vector<Part> parts;
};

/// The paths after two distractors are added to parts with these.
std::vector<std::string> distracted_paths(const std::vector<std::vector<std::string>>& paths) {
  Shaped shaped;
  for (const auto& path : paths) shaped.parts.emplace_back(Part::discrete(2)).path = path;
  const std::unique_ptr<Env> env = distracted(make_vector_env(shaped, 1), 2);
  std::vector<std::string> keys;
  for (const Part& part : env->spaces().observation) keys.push_back(part.path.front());
  return keys;
}

TEST(Distractors, LeaveTheTasksOwnEpisodesAsTheyWere) {
  std::vector<Step> steps =
      wrapped_driver(cartpole_task(), {4, 5}, {{"task.distractors", 7}}).play(300, 1);
  for (Step& step : steps) {
    ASSERT_EQ(step.observation.size(), 9);
    ASSERT_EQ(step.final_observation.size(), step.ended() ? 9 : 0);
    step.observation.resize(2);
    if (step.ended()) step.final_observation.resize(2);
  }
  EXPECT_TRUE(steps == Driver(cartpole_task(), {5}).play(300));
}

TEST(Distractors, AreSlowWhiteAndLikeACueInTurn) {
  // 400 episodes of 50 steps. The tolerances are about 4.5 standard deviations.
  const std::vector<Step> steps =
      wrapped_driver(tmaze_task(), {1}, {{"task.length", 49}, {"task.distractors", 6}})
          .play(20'000);
  // Of two values of the observation, over the steps that start an episode or those that do not.
  const auto product = [&](std::size_t now, std::size_t other, std::size_t lag, bool starts) {
    double sum = 0;
    double count = 0;
    for (std::size_t t = lag; t < steps.size(); ++t) {
      if (steps[t].ended() != starts) continue;
      sum += steps[t].observation[now] * steps[t - lag].observation[other];
      ++count;
    }
    return sum / count;
  };
  for (const std::size_t slow : {2, 5}) {
    const std::size_t white = slow + 1;
    const std::size_t lookalike = slow + 2;
    const double variance = product(slow, slow, 0, false);
    EXPECT_NEAR(variance, 1, 0.18);
    EXPECT_NEAR(product(slow, slow, 1, false) / variance, 0.95, 0.012);
    EXPECT_NEAR(product(slow, slow, 0, true), 1, 0.3);
    EXPECT_NEAR(product(slow, slow, 1, true), 0, 0.23) << "an episode starts anew";
    EXPECT_NEAR(product(white, white, 0, false), 1, 0.045);
    EXPECT_NEAR(product(white, white, 1, false), 0, 0.033);
    EXPECT_NEAR(product(white, slow, 0, false), 0, 0.033);
    EXPECT_EQ(product(lookalike, lookalike, 0, true), 1);
    EXPECT_EQ(product(lookalike, lookalike, 0, false), 0);
    EXPECT_NEAR(product(lookalike, 0, 0, true), 0, 0.23) << "it says nothing of the cue";
  }
  EXPECT_NEAR(product(2, 5, 0, false), 0, 0.13);
  EXPECT_NEAR(product(4, 7, 0, true), 0, 0.23);
}

TEST(Distractors, GoOnIntoTheFinalObservationAndStayInsideTheirSpace) {
  Driver driver = wrapped_driver(tmaze_task(), {1}, {{"task.distractors", 3}});
  const Part& space = driver.env().spaces().observation.back();
  float slow = driver.observation()[2];
  for (const Step& step : driver.play(2000)) {
    const std::vector<float>& next = step.ended() ? step.final_observation : step.observation;
    ASSERT_NEAR(next[2], 0.95 * slow, 3.5 * std::sqrt(1 - (0.95 * 0.95)));
    ASSERT_EQ(next[4], 0);
    for (std::size_t i = 0; i < 3; ++i) ASSERT_LE(std::abs(step.observation[2 + i]), space.high[i]);
    slow = step.observation[2];
  }
}

TEST(Distractors, AreRestoredExactlyAndABadStateChangesNothing) {
  const Overrides overrides = {{"task.distractors", 5}, {"task.flicker", 0.3}, {"task.xor", true}};
  Driver original = wrapped_driver(tmaze_task(), {1, 2}, overrides);
  Driver restored = wrapped_driver(tmaze_task(), {8}, overrides);
  for (const std::size_t steps : {0, 7, 13}) {
    original.play(steps);
    restored.env().restore(0, original.env().save(1));
    EXPECT_TRUE(restored.play(50) == original.play(50, 1));
  }

  const std::vector<std::uint64_t> before = restored.env().save(0);
  std::vector<std::vector<std::uint64_t>> bad(4, original.env().save(0));
  bad[0].resize(6);
  bad[1].push_back(0);
  bad[2][4] = 11;                                 // past the junction
  bad[3][before.size() - 5] = ~std::uint64_t{0};  // a slow value, before flickering's generator
  for (const auto& words : bad) EXPECT_THROW(restored.env().restore(0, words), Error);
  EXPECT_EQ(restored.env().save(0), before);
}

TEST(Distractors, AreNamedAfterTheTasksOwnValues) {
  const Task task = tmaze_task();
  const Settings settings = wrapped_settings(task, {{"task.distractors", 4}});
  EXPECT_THAT(
      observation_names(task, settings, with_wrappers(task).make(settings, 1)->spaces()),
      testing::ElementsAre("cue", "junction", "slow_0", "white_1", "lookalike_2", "slow_3"));
}

TEST(Distractors, ExtendADictOrATuple) {
  using testing::ElementsAre;
  EXPECT_THAT(distracted_paths({{}}), ElementsAre("x", "distractors"));
  EXPECT_THAT(distracted_paths({{"a"}, {"b"}}), ElementsAre("a", "b", "distractors"));
  EXPECT_THAT(distracted_paths({{"0", "a"}, {"0", "b"}, {"1"}}), ElementsAre("0", "0", "1", "2"));
}

TEST(Distractors, RefuseImagesAndAKeyThatIsTaken) {
  EXPECT_THAT([] { return distracted(make_vector_env(Shaped{{Part::image({8, 8})}}, 1), 1); },
              fails_with("task.distractors", "without images"));
  EXPECT_THAT([] { return distracted_paths({{"distractors"}}); }, fails_with("has already"));
}

TEST(Distractors, LeaveATasksOwnParameterOfThatNameToIt) {
  Task task = tmaze_task();
  task.parameters.push_back({"task.distractors", 3, "Its own"});
  EXPECT_EQ(wrapped_driver(task, {1}, {{"task.distractors", 5}}).observation().size(), 2);
}

}  // namespace
}  // namespace peephole
