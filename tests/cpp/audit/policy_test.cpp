#include <cmath>

#include "audit/policy_logs.h"
#include "audit/simulated_logs.h"
#include "error_matchers.h"
#include "peephole/audit/audit.h"
#include "peephole/audit/further_rows.h"
#include "peephole/audit/review/review.h"

namespace peephole::audit {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Result result_of(const PolicyLog& log) { return run_on(log.frame, log.options); }

double truly_gained(const Result& result, std::string_view kind) {
  const PolicyLog fresh(kind, 10'000, 99);
  return true_value(result.policy.value().rule, fresh.frame, fresh.effects) -
         true_value(result.policy->baseline, fresh.frame, fresh.effects);
}

TEST(Policy, FindsAPairThatNeitherColumnShows) {
  PolicyLog log("pair", 3000, 1);
  const Result result = result_of(log);
  EXPECT_EQ(result.verdict, "add");
  EXPECT_THAT(result.findings[0].sources, ElementsAre("x0", "x1"));
  EXPECT_NEAR(truly_gained(result, "pair"), 1, 0.05);
  EXPECT_NEAR(result.policy->gain, 1, 0.1);
  EXPECT_NEAR(result.policy->gain_over_log, 1, 0.1);
  EXPECT_EQ(result.policy->rules.size(), 4);
  EXPECT_GT(result.bound, 1);
  log.options.threads = 3;
  EXPECT_EQ(result_of(log).to_json(), result.to_json());

  Review review(log.frame, log.options);
  review.accept(review.choices("x0 and x1")[0]);
  EXPECT_FALSE(review.result().findings[0].significant);
}

TEST(Policy, FindsWhatACovariateAWideObservationOrAnAdaptiveLoggerHid) {
  for (const auto& [kind, gain] :
       {std::pair("covariate", 0.15), {"wide", 0.25}, {"adaptive", 0.2}}) {
    const Result result = result_of({kind, 8000, 1});
    EXPECT_EQ(result.verdict, "add") << kind;
    EXPECT_EQ(result.findings[0].feature, "x0") << kind;
    EXPECT_NEAR(truly_gained(result, kind), gain, 0.03) << kind;
  }
}

TEST(Policy, MovesACutToItsTruePlace) {
  const Result large = result_of({"large", 60'000, 1});
  EXPECT_EQ(large.findings[0].rules.at(0).sides[1].condition, "x > 50");
  EXPECT_EQ(large.policy.value().rule.text(), "if x <= 50 or missing: take 0\nif x > 50: take 1");
  const Result tail = result_of({"tail", 10'000, 1});
  EXPECT_NEAR(tail.findings[0].gain, 0.2, 0.04);
  EXPECT_NEAR(tail.policy.value().rule.nodes[0].condition.value().threshold, 95, 0.1);
}

TEST(Policy, WithoutAFindingIsTheBestRuleOnTheObservation) {
  const Result result = result_of({"proxy", 20'000, 1});
  EXPECT_EQ(result.verdict, "nothing");
  const rules::Condition& cut = result.policy.value().rule.nodes[0].condition.value();
  EXPECT_EQ(cut.terms[0].text(), "o");
  EXPECT_NEAR(cut.threshold, 1.2, 0.15);
  EXPECT_EQ(result.policy->gain, 0);
}

TEST(Policy, ConfoundingIsNoFindingAndHidesNone) {
  for (const char* kind : {"confounded", "confounded sum", "sites"}) {
    const Result result = result_of({kind, 5000, 1});
    EXPECT_FALSE(result.findings[0].significant) << kind;
    EXPECT_NEAR(result.effects[1].lead, 0.2, 0.15) << kind;
  }
  EXPECT_EQ(result_of({"confounded sum and x1", 5000, 1}).sentence.substr(0, 7), "Add x1 ");
}

TEST(Policy, AColumnThatMayHaveComeLaterIsAQuestionWhichTheFlagsSettle) {
  PolicyLog log("later", 10'000, 1);
  const Result open = result_of(log);
  EXPECT_EQ(open.verdict, "depends");
  EXPECT_FALSE(open.policy || open.findings[0].significant);
  ASSERT_EQ(open.answers.size(), 2);
  EXPECT_THAT(open.answers[1].flags, ElementsAre("--after", "visit"));
  for (const Reading& reading : open.answers) {
    log.options.after = reading.after;
    EXPECT_EQ(result_of(log).sentence, reading.sentence);
    EXPECT_EQ(reading.verdict, reading.after.empty() ? "add" : "nothing");
  }
  log.options.after.reset();
  log.options.settings = {{"randomized", true}};
  const Result randomized = result_of(log);
  EXPECT_EQ(randomized.verdict, "nothing");
  EXPECT_EQ(randomized.leaks.at(0).feature, "visit");
}

TEST(Policy, AColumnThatFollowsTheRewardIsNotAdjustedFor) {
  // By itself it says nothing of the action, and it would take half of the effect with it.
  PolicyLog log("wide", 10'000, 1);
  Random random(1);
  std::vector<double> echo = log.values("y");
  for (double& value : echo) value += random.normal();
  log.values("echo") = echo;
  const Result result = result_of(log);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("not adjusted")));
  const auto x0 = std::ranges::find(result.findings, "x0", &Finding::feature);
  EXPECT_NEAR(x0->gain, 0.25, 0.05);
}

TEST(Policy, ACostTurnsTheSizeOfAnEffectIntoARule) {
  PolicyLog log("wide", 6000, 1);
  log.options.observation.clear();
  for (std::size_t row = 0; row < 6000; ++row) log.values("y")[row] += log.values("a")[row];
  const Result free = result_of(log);
  EXPECT_EQ(free.policy.value().rule.text(), "take 1");
  EXPECT_NEAR(free.effects[1].lead, 1, 0.08);
  log.options.costs = {{"1.0", 1}};
  const Result priced = result_of(log);
  EXPECT_EQ(priced.findings[0].feature, "x0");
  EXPECT_NEAR(priced.policy.value().gain, 0.25, 0.06);
  EXPECT_NEAR(priced.effects[1].mean_reward, free.effects[1].mean_reward, 0.02);
  EXPECT_NEAR(priced.effects[1].lead, 0, 0.08);
  log.options.costs = {{"2", 1}};
  EXPECT_THAT([&] { return result_of(log); }, fails_with("\"2\"", "the actions are 0, 1"));
}

TEST(Policy, TheBetterOfTwoTiedActionsGainsWhatTheEffectsSay) {
  const Result result = result_of({"tie", 2000, 1});
  ASSERT_EQ(result.policy.value().rules.size(), 1);
  EXPECT_NEAR(
      result.policy->gain_over_log,
      std::max(result.effects[0].mean_reward, result.effects[1].mean_reward) - result.mean_reward,
      1e-9);
}

TEST(Policy, AStrayLabelIsNamedAndLeftOut) {
  const Result result = result_of({"stray", 5000, 1});
  EXPECT_EQ(result.verdict, "nothing");
  EXPECT_THAT(result.actions, ElementsAre("0", "1"));
  EXPECT_THAT(result.warnings, Contains(HasSubstr("\"-1\" in 1 row (row 2501)")));
}

TEST(Policy, AFifthMoreRevenueIsNotCalledNothing) {
  const Result result = result_of({"revenue", 50'000, 1});
  EXPECT_EQ(result.verdict, "too_little_data");
  EXPECT_LE(result.policy.value().interval[0], 0);
  EXPECT_GT(truly_gained(result, "revenue"), 1.5) << "The best guess, of at most 2.04";
}

/// The best dose is 2 where x0 is negative, and otherwise 8.
PolicyLog dosed_log(double leaning, double scatter) {
  PolicyLog log("tie", 4000, 1);
  log.options.constant_propensity.reset();
  Random random(1);
  for (std::size_t row = 0; row < 4000; ++row) {
    const double lean = leaning * (log.values("x1")[row] + log.values("x2")[row]);
    const double dose = log.values("a")[row] = 5 + lean + random.uniform(-scatter, scatter);
    log.values("y")[row] += lean - (std::abs(dose - (log.values("x0")[row] > 0 ? 8 : 2)) / 4);
  }
  return log;
}

TEST(Policy, ADoseIsPutInLevelsOrRefused) {
  PolicyLog log = dosed_log(0.5, 4);
  const Result result = result_of(log);
  ASSERT_EQ(result.actions.size(), 4);
  EXPECT_EQ(result.findings[0].feature, "x0");
  EXPECT_EQ(result.policy.value().rules.front().action, result.actions.front());
  EXPECT_EQ(result.policy->rules.back().action, result.actions.back());
  log.options.settings = {{"levels", 2}};
  EXPECT_EQ(result_of(log).actions.size(), 2);
  log.options.constant_propensity = 0.5;
  EXPECT_THAT([&] { return result_of(log); }, fails_with("--randomized"));
  EXPECT_THAT([] { return result_of(dosed_log(2, 0.05)); }, fails_with("all but fix the level"));
}

TEST(Policy, ReadsThePastAsApplyDoes) {
  SimulatedLog log("noise", 200, 20, 1);
  for (std::size_t row = 0; row < log.records.rows(); ++row) {
    const bool second = row % 20 >= 3 && log.values("coin")[row - 3] == 1;
    log.effects[row] = second ? 1 : -1;
    log.values("reward")[row] += log.values("action")[row] * log.effects[row];
  }
  const Result result = run(log.records, log.options);
  EXPECT_EQ(result.policy.value().rule.terms().at(0).text(), "lag(coin,3)");
  EXPECT_EQ(true_value(result.policy->rule, log.records.frame(), log.effects),
            static_cast<double>(std::ranges::count(log.effects, 1)) / 4000);
}

TEST(Policy, HeedsACostThatComesLater) {
  const SimulatedLog log("trap", 300, 20, 1);
  const Result result = run(log.records, log.options);
  EXPECT_EQ(result.policy.value().rule.text(), "take 1");
  EXPECT_FALSE(result.policy->immediate);
}

TEST(Policy, FurtherRowsNarrowItsIntervalsAboutTheTruth) {
  const PolicyLog log("pair", 2000, 1);
  Result result = result_of(log);
  EXPECT_THAT(further_columns(result).value(), ElementsAre("x0", "x1"));
  for (const std::uint64_t seed : {2, 3}) {
    PolicyLog further("pair", 9001, seed);
    further.values("a")[0] = 7;
    add_further_rows(further.frame, log.options, result);
  }
  EXPECT_EQ(result.valued, 20'000);
  EXPECT_EQ(result.effects[0].taken + result.effects[1].taken, 20'000);
  // The reward's variance is 2 under either action, and half of the rows took each.
  const Effect& second = result.effects[1];
  EXPECT_NEAR(second.lead_interval[1] - second.lead, 1.96 * std::sqrt(2 * 2 / 10'000.0), 0.002);
  EXPECT_NEAR(second.lead, 0, 0.05);
  const Recommendation& policy = result.policy.value();
  EXPECT_LT(policy.interval[1] - policy.interval[0], 0.08);
  EXPECT_NEAR(policy.gain, truly_gained(result, "pair"), 0.04);

  Result unknown = result_of({"sites", 1000, 1});
  EXPECT_THAT([&] { add_further_rows(log.frame, log.options, unknown); },
              fails_with("propensities"));
}

}  // namespace
}  // namespace peephole::audit
