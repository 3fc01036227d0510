#include "peephole/refine/two_state_model.h"

#include <gtest/gtest.h>

#include <cmath>

#include "test_seed.h"

namespace peephole::refine {
namespace {

using Start = TwoStateModel::Start;

/// The share of steps in the first observation whose label is their state, or else is not.
template <typename Label>
double agreement(const Log& log, const std::vector<Label>& labels) {
  double same = 0;
  double steps = 0;
  log.each_step([&](std::size_t row) {
    steps += log.state(row) < 2 ? 1 : 0;
    same += log.state(row) == (labels[row] > 0.5 ? 1 : 0) ? 1 : 0;
  });
  return std::max(same, steps - same) / steps;
}

TEST(TwoStateModel, RecoversAPersistentContextFromRealValuedRewardsInLongEpisodes) {
  Random random(1 + test_seed());
  Log log(2);
  for (int episode = 0; episode < 2; ++episode) {
    std::uint32_t context = 0;
    for (int step = 0; step < 2000; ++step) {
      const auto action = static_cast<std::uint32_t>(random.below(2));
      log.add(context, action, (action == context ? 1 : -1) + random.normal());
      if (random.chance(0.02)) context = 1 - context;
    }
    log.end(context, false);
  }
  TwoStateModel model(log, {1, {0, 0}}, 0);
  model.fit(Start::kRandom, 3, 40, random);
  EXPECT_GT(agreement(log, model.viterbi()), 0.95);
  EXPECT_GT(agreement(log, model.posterior()), 0.95);
}

TEST(TwoStateModel, ReachesTheLikelihoodOfTheTrueModel) {
  // A stay of one step, whose entrance says where it will lead: one of two, as a coin decided.
  Log log(1);
  for (std::uint32_t episode = 0; episode < 1000; ++episode) {
    log.add(2 + (episode % 2), 0, 0);
    log.add(episode % 2, 0, episode % 8 < 2 ? 1 : 0);
    log.end(2 + (episode % 2), false);
  }
  Random random(1 + test_seed());
  TwoStateModel model(log, {3, {0, 0, 1, 2}}, 0);
  // All that is left to chance is a reward with a probability of a quarter.
  EXPECT_NEAR(model.fit(Start::kRandom, 2, 30, random),
              (250 * std::log(0.25)) + (750 * std::log(0.75)), 0.5);
  EXPECT_EQ(agreement(log, model.viterbi()), 1);
}

TEST(TwoStateModel, LeftToRightTellsTheWayInFromTheWayOut) {
  Log log(1);
  for (int episode = 0; episode < 20; ++episode) {
    for (std::uint32_t step = 0; step < 20; ++step) log.add(step / 10, 0, -1);
    log.end(2, false);
  }
  Random random(1 + test_seed());
  TwoStateModel model(log, {2, {0, 0, 1}}, 0);
  model.fit(Start::kLeftToRight, 1, 30, random);
  const std::vector<float> probabilities = model.posterior();
  EXPECT_LT(probabilities[1], 0.25);
  EXPECT_GT(probabilities[18], 0.75);
}

}  // namespace
}  // namespace peephole::refine
