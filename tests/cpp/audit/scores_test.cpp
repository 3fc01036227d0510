#include "peephole/audit/inference/scores.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "audit/policy_logs.h"
#include "audit/simulated_logs.h"
#include "peephole/audit/inference/cut_offs.h"
#include "peephole/audit/inference/means.h"
#include "peephole/audit/inference/threshold.h"
#include "peephole/audit/inference/tree_search.h"

namespace peephole::audit {
namespace {

void one_by_one(std::size_t jobs, const std::function<void(std::size_t)>& job) {
  for (std::size_t number = 0; number < jobs; ++number) job(number);
}

Decisions read_quietly(const DataFrame& frame, const Options& options) {
  std::vector<std::string> warnings;
  return read_decisions(frame, options, warnings);
}

TEST(ClusteredMean, MatchesAHandCalculation) {
  ClusteredMean mean;
  for (const auto& [unit, value] : {std::pair(0, 1), {0, 1}, {0, 1}, {1, 5}, {2, 5}, {2, 5}})
    mean.add(unit, 1e9 + value);
  EXPECT_EQ(mean.value(), 1e9 + 3);
  // The units' residuals sum to -6, 2 and 4.
  EXPECT_NEAR(mean.variance(), (36 + 4 + 16) * 1.5 / 36, 1e-12);
  EXPECT_NEAR(mean.independent_variance(), 24.0 / 30, 1e-12);
  EXPECT_NEAR(mean.interval()[1] - mean.value(), 4.303 * std::sqrt(56 * 1.5 / 36), 1e-3);
}

TEST(Threshold, GoesBetweenDifferentValuesAndIsRound) {
  const auto best = best_place({{3, 0, -1}, {1, 1, 1}, {2, 2, 5}, {2, 3, -4}, {4, 4, -1}});
  ASSERT_TRUE(best);
  EXPECT_EQ(std::pair(best->first.key, best->second.key), std::pair(2L, 3L));
  EXPECT_FALSE(best_place({{1, 0, 1}, {1, 1, -1}}));
  EXPECT_EQ(roundest(50, 51), 50);
  EXPECT_EQ(roundest_time(86'400, 2 * 86'400), 86'400);
  EXPECT_EQ(roundest_time(90'001, 99'000), 26 * 3600);
  EXPECT_EQ(roundest(94.9871, 95.0113), 95);
  EXPECT_EQ(roundest(-0.0123, -0.0119), -0.012);
}

TEST(Scores, FollowTheTrueEffectWhereThePlainDifferenceIsWrong) {
  const PolicyLog sites("sites", 8000, 1);
  Decisions log = read_quietly(sites.frame, sites.options);
  Covariates covariates(log);
  for (const char* name : {"x0", "x1", "x2", "x3", "x4"}) covariates.add(sites.frame.column(name));
  const Table<float> chances = estimated_propensities(covariates, one_by_one);
  log.each(
      [&](std::size_t step) { log.weights.push_back(0.5F / chances[step][log.actions[step]]); });
  Scores scores(log, log.rewards);
  Scores::adjust({&scores, 1}, covariates, chances, one_by_one);
  ClusteredMean lead;
  ClusteredMean plain;
  log.each([&](std::size_t step) {
    lead.add(log.order.units[step], scores(step, 1) - scores(step, 0));
    plain.add(log.order.units[step], log.rewards[step] * (log.actions[step] == 1 ? 2 : -2));
    // What the test of a cut works on is the same lead.
    const double rest = log.rewards[step] - log.mean_reward - scores.baseline()[step];
    const double chance = chances[step][log.actions[step]];
    ASSERT_NEAR(scores(step, 1) - scores(step, 0),
                rest / (log.actions[step] == 1 ? chance : -chance), 1e-3);
  });
  EXPECT_NEAR(lead.value(), 0.2, 0.08);
  EXPECT_LT(plain.value(), -0.2);
}

TEST(CutOffs, HideTheRestOfASlowCost) {
  // The second action adds 0.04 to each of the next ten rewards, which is 0.02 above their mean.
  const SimulatedLog trap("slow trap", 2000, 20, 1);
  const Decisions log = read_quietly(trap.records.frame(), trap.options);
  std::vector<double> rewards = log.rewards;
  for (double& reward : rewards) reward -= log.mean_reward;
  const std::vector<double> hidden = hidden_by_cut_offs(log, rewards, 0, 0.9);
  for (const std::size_t left : {0, 5, 15}) {
    const double rest = 0.2 * std::max(std::pow(0.9, left + 1) - std::pow(0.9, 11), 0.0);
    EXPECT_NEAR(hidden[19 - left], log.actions[19 - left] == 1 ? rest : -rest, 0.02) << left;
  }
}

/// The sum over a fit's rows of the best action's lead, in each of the four leaves.
double tree_value(const TreeSample& sample, unsigned parts,
                  const std::function<std::size_t(std::size_t)>& leaf_of) {
  Table<double> sums(4, sample.leads.columns());
  for (std::size_t part = 0; part < kParts; ++part) {
    for (std::size_t row = sample.starts[part];
         row < sample.starts[part + 1] && ((parts >> part) & 1U) != 0; ++row) {
      const std::span<double> own = sums[leaf_of(row)];
      std::ranges::transform(own, sample.leads[row], own.begin(), std::plus());
    }
  }
  double value = 0;
  for (std::size_t leaf = 0; leaf < 4; ++leaf) value += std::max(std::ranges::max(sums[leaf]), 0.0);
  return value;
}

TEST(TreeSearch, FindsWhatTryingEveryTreeFinds) {
  constexpr std::uint32_t kRows = 60;
  for (const std::size_t actions : {2, 4}) {
    Random random(actions);
    DataFrame frame{{{"a"},
                     {"y"},
                     {"real"},
                     {"gappy"},
                     {.name = "name", .type = Series::Type::kName, .labels = {"p", "q", "r"}}}};
    TreeSample sample{.starts = {0, 12, 24, 36, 48, 60}, .leads = {kRows, actions - 1}};
    for (std::uint32_t row = 0; row < kRows; ++row) {
      for (const std::size_t column : {0, 1}) frame.columns[column].reals.push_back(row % 2);
      frame.columns[2].reals.push_back(random.normal());
      frame.columns[3].reals.push_back(random.chance(0.2) ? std::nan("")
                                                          : std::floor(random.uniform(0, 3)));
      frame.columns[4].codes.push_back(static_cast<std::int32_t>(random.below(3)));
      for (float& lead : sample.leads[row]) lead = static_cast<float>(random.normal());
      sample.steps.push_back(row);
    }
    const Decisions log = read_quietly(frame, {.action = "a", .reward = "y"});
    const RuleColumn real(frame, log, {.variable = "real"}, false, sample.steps);
    const RuleColumn gappy(frame, log, {.variable = "gappy"}, false, sample.steps);
    const RuleColumn name(frame, log, {.variable = "name"}, false, sample.steps);
    const std::array columns{&real, &gappy, &name};
    std::vector<std::vector<std::size_t>> cuts;
    for (const RuleColumn* column : columns) {
      for (const RuleColumn::Subset& subset : column->subsets) {
        std::vector<std::size_t>& sides = cuts.emplace_back();
        for (const std::uint8_t bin : column->bins) sides.push_back((subset.bins >> bin) & 1U);
      }
    }
    ASSERT_EQ(cuts.size(), 3 + 5 + 3);
    const Trees trees = best_trees(sample, columns, 0, one_by_one);
    for (std::size_t fit = 0; fit < kFits.size(); ++fit) {
      double best = 0;
      for (std::size_t tree = 0; tree < cuts.size() * cuts.size() * cuts.size(); ++tree) {
        best = std::max(best, tree_value(sample, kFits[fit], [&](std::size_t row) {
                          const std::size_t side = cuts[tree % 11][row];
                          return (2 * side) + cuts[side == 0 ? tree / 11 % 11 : tree / 121][row];
                        }));
      }
      EXPECT_NEAR(
          tree_value(sample, kFits[fit], [&](std::size_t row) { return trees[fit].leaf(row); }),
          best, 1e-4);
    }
  }
}

}  // namespace
}  // namespace peephole::audit
