#include <gmock/gmock.h>

#include <algorithm>
#include <memory>

#include "peephole/ppo/trainer.h"
#include "scripted_task.h"

namespace peephole {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A value by the number of steps that the run has taken, and by the step of the episode from 1.
using Series = std::function<float(int total, int step)>;

constexpr int kRolloutSteps = 256;
const Overrides kUnscreened = {{"net.robust_inputs", false}, {"ppo.robust_rewards", false}};

float alternating(int total, int /*step*/ = 0) { return total % 2 == 0 ? 1.0F : -1.0F; }

/// A run on one environment, whose actions change nothing.
struct Fed {
  Series observation = alternating;
  Series reward = alternating;
  /// Episodes have 8 steps, or by turns 8 and 4.
  bool uneven = false;
  Overrides overrides;

  [[nodiscard]] std::unique_ptr<Trainer> run(int updates) const {
    const auto total = std::make_shared<int>(0);
    const Task task = scripted(
        {.observation = [*this, total](int step) { return observation(*total, step); },
         .outcome =
             [*this, total](int step, std::span<const float> /*action*/) {
               ++*total;
               return Outcome{reward(*total, step), step == 8 || (uneven && *total % 12 == 0)};
             }});
    Settings settings =
        small_settings(task, {{"ppo.envs", 1}, {"ppo.horizon", kRolloutSteps}, {"ppo.epochs", 1}});
    settings.set(overrides);
    auto trainer = std::make_unique<Trainer>(task, settings, 1, 1);
    for (int update = 0; update < updates; ++update) trainer->iterate(0);
    return trainer;
  }
};

double deviation(const Trainer& trainer) { return 1 / trainer.policy().normalizer().scales()[0]; }

std::vector<float> last_rewards(const Trainer& trainer) {
  return {trainer.rollout().rewards.begin(), trainer.rollout().rewards.end()};
}

TEST(Screens, ChangeNothingOnOrdinaryValues) {
  Fed fed{.overrides = {{"net.remember_reward", true}}};
  const auto screened = fed.run(3);
  fed.overrides.insert(fed.overrides.end(), kUnscreened.begin(), kUnscreened.end());
  EXPECT_TRUE(std::ranges::equal(screened->policy().weights().values(),
                                 fed.run(3)->policy().weights().values()));
  EXPECT_THAT(screened->notices(), IsEmpty());
}

TEST(ObservationScreen, FindsTheDeviationInAnyUnits) {
  for (const float unit : {1e-12F, 1e-8F, 1.0F, 1e12F}) {
    const Fed fed{[=](int total, int) { return unit * (1000 + alternating(total)); }};
    EXPECT_NEAR(deviation(*fed.run(1)) / unit, 1, 0.01) << unit;
  }
}

TEST(ObservationScreen, LeavesOutAWildValueWheneverItComes) {
  for (const int at : {0, 100, 600}) {
    Fed fed{[=](int total, int) { return total == at ? 1e30F : alternating(total); }};
    const auto trainer = fed.run(3);
    EXPECT_NEAR(deviation(*trainer), 1, 0.01) << at;
    EXPECT_THAT(trainer->notices(), ElementsAre(HasSubstr("observation's x was over 6.3e+29")));
    fed.overrides = kUnscreened;
    EXPECT_GT(deviation(*fed.run(3)), 1e28);
  }
}

TEST(ObservationScreen, CountsARareCueEvenAfterAWildValue) {
  // One cue of 5 in each rollout has a deviation of 5 * sqrt(255) / 256.
  const auto cue = [](int total, int) { return total % kRolloutSteps == 9 ? 5.0F : 0.0F; };
  const auto plain = Fed{cue}.run(3);
  EXPECT_NEAR(deviation(*plain), 0.3119, 1e-3);
  EXPECT_THAT(plain->notices(), IsEmpty());
  const Fed wild{[=](int total, int step) { return total == 9 ? 1e9F : cue(total, step); }};
  EXPECT_NEAR(deviation(*wild.run(3)), 0.3119, 1e-3);
}

TEST(ObservationScreen, FollowsARangeThatGrows) {
  const Fed fed{[](int total, int) { return alternating(total) * (total < 768 ? 1.0F : 1e4F); }};
  const auto trainer = fed.run(4);
  EXPECT_NEAR(deviation(*trainer), 5000, 1);
  EXPECT_THAT(trainer->notices(), IsEmpty());
}

TEST(RewardScreen, SubtractsAnOffsetThatNoActionCanEarn) {
  const Series changes = [](int total, int) { return total % 3 == 0 ? 1.0F : 0.0F; };
  const std::vector<float> tidy = last_rewards(*Fed{.reward = changes}.run(2));
  const Fed each{.reward = [=](int total, int step) { return 1e6F + changes(total, step); }};
  EXPECT_EQ(last_rewards(*each.run(2)), tidy);
  const Fed last{.reward = [=](int total, int step) {
    return (step == 8 ? -1e6F : 0) + changes(total, step);
  }};
  EXPECT_EQ(last_rewards(*last.run(2)), tidy);
}

TEST(RewardScreen, KeepsAnOffsetThatPaysForALongerEpisodeAndSaysSo) {
  Fed fed{.reward = [](int total, int) { return 1e4F + alternating(total); }, .uneven = true};
  const auto trainer = fed.run(2);
  EXPECT_THAT(trainer->notices(), ElementsAre(HasSubstr("subtract the constant")));
  fed.overrides = kUnscreened;
  EXPECT_EQ(last_rewards(*trainer), last_rewards(*fed.run(2)));
}

TEST(RewardScreen, KeepsTheScaleAfterAWildReward) {
  const Series each_step = [](int, int) { return 1.0F; };
  const Series seldom = [](int total, int) {
    return total % kRolloutSteps == 1 && total > 1 ? 1.0F : 0.0F;
  };
  for (const Series& usual : {each_step, seldom}) {
    const auto trainer = Fed{.reward = [=](int total, int step) {
                           return total == 100 ? 1e30F : usual(total, step);
                         }}.run(3);
    EXPECT_NEAR(last_rewards(*trainer)[0] / last_rewards(*Fed{.reward = usual}.run(3))[0], 1, 0.25);
    EXPECT_THAT(trainer->notices(), ElementsAre(HasSubstr("ppo.reward_clip")));
  }
}

TEST(RewardScreen, CountsASparseRewardInFullOnceItRecurs) {
  // Once in 96 steps: in the middle of an episode, or far larger and at its end.
  for (const int at : {3, 8}) {
    const float goal = at == 3 ? 10 : 1e6F;
    const Fed fed{.reward = [=](int total, int) { return total % 96 == at ? goal : -0.01F; },
                  .uneven = true};
    const std::vector<float> rewards = last_rewards(*fed.run(2));
    EXPECT_NEAR(std::ranges::max(rewards) / rewards[0] / goal, -100, 0.01) << at;
  }
}

TEST(RewardScreen, GivesThePreviousRewardUnitsOfItsOwn) {
  // Changes of 2^-30 around 2^-20. The lower median is the more frequent value.
  const Fed fed{.reward = [](int total, int) { return 0x1p-20F + (total % 3 == 0 ? 0x1p-30F : 0); },
                .overrides = {{"net.remember_reward", true}}};
  EXPECT_EQ(fed.run(1)->policy().normalizer().reward_units(), (RewardUnits{0x1p-20F, 0x1p30F}));
}

TEST(Screens, TellOfHugeValuesThatAreNotNormalised) {
  const Series huge = [](int total, int) { return 1e9F * alternating(total); };
  const Fed fed{huge, huge, false, {{"net.normalize", false}, {"ppo.normalize_rewards", false}}};
  EXPECT_THAT(fed.run(1)->notices(), ElementsAre(HasSubstr("ppo.normalize_rewards=true"),
                                                 HasSubstr("net.normalize=true")));
}

}  // namespace
}  // namespace peephole
