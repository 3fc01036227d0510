#include "peephole/refine/policy_search.h"

#include <gmock/gmock.h>

#include "refine/small_world.h"

namespace peephole::refine {
namespace {

/// Counts in exactly the world's proportions: each step once, and one start.
Log census(const SmallWorld& world) {
  Log log(2);
  for (std::uint32_t pair = 0; pair < world.rewards.size(); ++pair) {
    for (const std::uint32_t next : world.next[pair]) {
      log.add(pair / 2, pair % 2, world.rewards[pair]);
      log.end(next, false);
    }
  }
  return log;
}

/// From a state drawn at random, which is how the census starts.
double exact_value(const SmallWorld& world, const Choices& by_state) {
  double total = 0;
  for (std::uint32_t start = 0; start < SmallWorld::kStates; ++start) {
    // The same world with `start` and 0 exchanged.
    const auto swapped = [&](std::size_t state) {
      return static_cast<std::uint32_t>(state == 0 ? start : (state == start ? 0 : state));
    };
    SmallWorld moved = world;
    for (std::size_t pair = 0; pair < world.rewards.size(); ++pair) {
      const std::size_t from = (std::size_t{2} * swapped(pair / 2)) + (pair % 2);
      moved.rewards[pair] = world.rewards[from];
      moved.next[pair] = {swapped(world.next[from][0]), swapped(world.next[from][1])};
    }
    total += moved.value([&](std::size_t state) { return by_state[swapped(state)]; }, 0.9, 300);
  }
  return total / SmallWorld::kStates;
}

TEST(PolicySearch, ValuesExactlyAndFindsTheBestOfAllPolicies) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const SmallWorld world(random);
    const Log log = census(world);
    TabularModel model(TabularModel::Grain::kFeatures, 2);
    model.take(log, world.view, world.view);
    PolicySearch search(model, 0.9, {1e-12, 0}, 1);
    std::vector<std::uint32_t> state, seen;
    for (const std::size_t row : model.rows()) {
      state.push_back(log.state(row));
      seen.push_back(world.view(log, row));
    }
    double best_seeing = -100;
    double best_aliased = -100;
    for (std::uint32_t bits = 0; bits < 16; ++bits) {
      const Choices policy{bits & 1U, (bits >> 1U) & 1U, (bits >> 2U) & 1U, bits >> 3U};
      const double exact = exact_value(world, policy);
      ASSERT_NEAR(search.value(state, policy), exact, 1e-5);
      best_seeing = std::max(best_seeing, exact);
      if (policy[0] == policy[2] && policy[1] == policy[3])
        best_aliased = std::max(best_aliased, exact);
    }
    Choices choices(2);
    EXPECT_NEAR(search.improve(seen, choices, 5, random), best_aliased, 1e-5) << seed;
    EXPECT_NEAR(search.value(std::vector<std::uint32_t>{0, 1, 2, 3}, search.best_actions()),
                best_seeing, 1e-5)
        << seed;
  }
}

TEST(PolicySearch, ImaginedVisitsEndTheEpisodeAndACutOffDoesNot) {
  const auto value = [](bool terminated) {
    Log log(1);
    log.add(0, 0, 1);
    log.end(0, terminated);
    TabularModel model(TabularModel::Grain::kFeatures, 1);
    model.take(log, {1, {0}}, {1, {0}});
    return PolicySearch(model, 0.5, {1, 8}, 1).blind_value();
  };
  EXPECT_NEAR(value(true), 4.5, 1e-6);  // (1 + 8) / 2
  EXPECT_NEAR(value(false), 6, 1e-6);   // V = (1 + V / 2 + 8) / 2
}

TEST(TabularModel, AHistoryStateIsTheLastDifferentObservationAndThePresentOne) {
  Log log(1);
  for (const std::uint32_t state : {0, 0, 1, 1, 1, 2, 0}) log.add(state, 0, state);
  log.end(1, false);
  const View view{3, {0, 1, 2}};
  TabularModel model(TabularModel::Grain::kHistory, 1);
  model.take(log, view, view);
  model.take(log, view, view);
  EXPECT_THAT(model.rows(), testing::ElementsAre(0, 2, 5, 6));
  EXPECT_EQ(model.outcomes(1, 0).rewards, 3);
  EXPECT_THAT(model.outcomes(1, 0).next,
              testing::ElementsAre(testing::Pair(1, 2), testing::Pair(2, 1)));
  EXPECT_THAT(model.outcomes(3, 0).next, testing::ElementsAre(testing::Pair(1, 1)));
}

}  // namespace
}  // namespace peephole::refine
