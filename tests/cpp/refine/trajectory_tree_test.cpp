#include "peephole/refine/trajectory_tree.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "refine/small_world.h"

namespace peephole::refine {
namespace {

TabularPolicy second_action_with(double first, double second) {
  TabularPolicy policy(2, 2);
  std::ranges::copy(std::array{1 - first, first, 1 - second, second}, policy.values().begin());
  return policy;
}

/// The paper's Algorithms 2 to 4, on a tree of pointers.
class Rollouts {
 public:
  struct Move {
    std::size_t observation, action;
    double reward;
  };

  Rollouts(const Log& log, const View& view, const TreeOptions& options) : options_(options) {
    for (const Log::Episode& episode : log.episodes()) {
      Node* node = &root_;
      for (std::size_t row = episode.first; row < episode.last(); ++row) {
        const std::size_t action = log.action(row);
        node->observation = view(log, row);
        double later = 0;
        for (std::size_t back = episode.last(); back-- > row;)
          later = log.reward(back) + (options.gamma * later);
        returns_[node->observation][action].push_back(later);
        Node* child = row + 1 < episode.last()
                          ? &node->children[(std::size_t{2} * view(log, row + 1)) + action]
                          : nullptr;
        node->seen[action].emplace_back(log.reward(row), child);
        node = child;
      }
    }
  }

  std::vector<Move> episode(const TabularPolicy& policy, Random& random) const {
    std::vector<Move> moves;
    for (const Node* node = &root_; node != nullptr;) {
      const std::size_t action = random.chance(policy[node->observation][1]) ? 1 : 0;
      const auto& seen = node->seen[action];
      const double draw =
          random.uniform() * (static_cast<double>(seen.size()) + options_.pseudo_count);
      const auto place = static_cast<std::size_t>(draw);
      const bool unseen = place >= seen.size();
      moves.push_back({node->observation, action,
                       unseen ? leaf(node->observation, action) : seen[place].first});
      node = unseen ? nullptr : seen[place].second;
    }
    return moves;
  }

  double value(const TabularPolicy& policy, int count, Random& random) const {
    double total = 0;
    for (int rollout = 0; rollout < count; ++rollout)
      total += discounted(episode(policy, random), 0);
    return total / count;
  }

  TabularPolicy reinforce(int count, Random& random) const {
    std::array<double, 2> logits{};
    TabularPolicy policy = second_action_with(0.5, 0.5);
    for (int rollout = 0; rollout < count; ++rollout) {
      const std::vector<Move> moves = episode(policy, random);
      for (std::size_t time = 0; time < moves.size(); ++time) {
        const Move& move = moves[time];
        logits[move.observation] +=
            0.05 * discounted(moves, time) *
            (static_cast<double>(move.action) - policy[move.observation][1]);
      }
      policy = second_action_with(1 / (1 + std::exp(-logits[0])), 1 / (1 + std::exp(-logits[1])));
    }
    return policy;
  }

 private:
  struct Node {
    std::size_t observation = 0;
    std::map<std::size_t, Node> children;
    std::array<std::vector<std::pair<double, const Node*>>, 2> seen;
  };

  /// gamma^t G_t.
  double discounted(const std::vector<Move>& moves, std::size_t from) const {
    double total = 0;
    for (std::size_t time = from; time < moves.size(); ++time)
      total += std::pow(options_.gamma, time) * moves[time].reward;
    return total;
  }

  double leaf(std::size_t observation, std::size_t action) const {
    const auto& own = returns_[observation][action];
    const auto count = static_cast<double>(own.size());
    const double total = count + static_cast<double>(returns_[observation][1 - action].size());
    return (std::reduce(own.begin(), own.end()) / count) +
           (options_.bonus * std::sqrt(std::log(total) / count));
  }

  TreeOptions options_;
  Node root_;
  std::array<std::array<std::vector<double>, 2>, 2> returns_;
};

/// Table 1 of the paper, whose states s1 and s2 are the first observation.
Log worked_example() {
  Log log(2);
  log.add(0, 0, 0.7);
  log.add(2, 1, -0.7);
  log.add(1, 0, 1.0);
  log.end(2, true);
  log.add(0, 0, 0.7);
  log.add(2, 0, -0.5);
  log.add(0, 0, 0.7);
  log.end(2, true);
  return log;
}

TEST(TrajectoryTree, GivesTheWorkedExamplesValues) {
  const Log log = worked_example();
  const View view{2, {0, 0, 1}};
  TrajectoryTree plain(log, view, {.gamma = 1, .pseudo_count = 0});
  TrajectoryTree careful(log, view, {.gamma = 1, .pseudo_count = 1});
  EXPECT_EQ(plain.nodes(), 4);
  EXPECT_NEAR(plain.value(second_action_with(0, 0)), 0.9, 1e-6);
  EXPECT_NEAR(plain.value(second_action_with(0, 1)), 1.0, 1e-6);
  EXPECT_NEAR(careful.value(second_action_with(0, 0)), 0.933333, 1e-6);
  EXPECT_NEAR(careful.value(second_action_with(0, 1)), 0.95, 1e-6);
}

TEST(TrajectoryTree, AnUntriedActionTakesTheObservationsMeanAndHalfAVisit) {
  const Log log = worked_example();
  TrajectoryTree tree(log, {2, {0, 0, 1}}, {.gamma = 1, .bonus = 2});
  EXPECT_NEAR(tree.value(second_action_with(1, 0)), 0.9 + (2 * std::sqrt(std::log(4) / 0.5)), 1e-9);
}

TEST(TrajectoryTree, ABootstrapSampleIsTheTreeOfItsEpisodes) {
  const Log log = worked_example();
  TrajectoryTree tree(log, {2, {0, 0, 1}}, {.gamma = 1});
  tree.reweight(std::vector<std::uint32_t>{0, 2});
  // The second episode twice: leaves of 0.8 and 0.2, and each step is (2 x its Q + the leaf) / 3.
  const double last = ((2 * 0.7) + 0.8) / 3;
  const double middle = ((2 * (last - 0.5)) + 0.2) / 3;
  EXPECT_NEAR(tree.value(second_action_with(0, 0)), ((2 * (0.7 + middle)) + 0.8) / 3, 1e-9);
}

TEST(TrajectoryTree, TheExactPassIsTheMeanOfThePapersRollouts) {
  for (const std::uint64_t seed : {1, 2, 4}) {
    Random random(seed);
    const SmallWorld world(random);
    const Log log = world.log(30, 5, random);
    const TreeOptions options{.gamma = 0.8, .bonus = static_cast<double>(seed % 2)};
    const TabularPolicy policy = second_action_with(random.uniform(), random.uniform());
    EXPECT_NEAR(TrajectoryTree(log, world.view, options).value(policy),
                Rollouts(log, world.view, options).value(policy, 30'000, random), 0.02)
        << seed;
  }
}

TEST(TrajectoryTree, ItsOptimiserDoesAsWellAsReinforce) {
  for (const std::uint64_t seed : {1, 2, 4}) {
    Random random(seed);
    const SmallWorld world(random);
    const Log log = world.log(30, 5, random);
    TrajectoryTree tree(log, world.view, {.gamma = 0.8});
    TabularPolicy policy = uniform_policy(2, 2);
    const double at_first = tree.value(policy);
    const double reference =
        tree.value(Rollouts(log, world.view, {.gamma = 0.8}).reinforce(5000, random));
    EXPECT_GT(reference, at_first + 0.02) << seed;
    EXPECT_GE(tree.optimize(policy), reference - 1e-3) << seed;
  }
}

TEST(TrajectoryTree, LemmaB1ItsValueTendsToTheExactOneThoughObservationsAreNotMarkov) {
  Random random(3);
  double few = 0;
  double many = 0;
  for (int trial = 0; trial < 4; ++trial) {
    const SmallWorld world(random);
    const TabularPolicy policy = second_action_with(random.uniform(), random.uniform());
    const double exact =
        world.value([&](std::size_t state) { return policy[state % 2][1]; }, 0.9, 4);
    const auto error = [&](std::size_t episodes) {
      const Log log = world.log(episodes, 4, random);
      return std::abs(
          TrajectoryTree(log, world.view, {.gamma = 0.9, .pseudo_count = 0}).value(policy) - exact);
    };
    few += error(20);
    many += error(40'000);
  }
  EXPECT_LT(many, 4 * 0.01);
  EXPECT_LT(many, few / 10);
}

}  // namespace
}  // namespace peephole::refine
