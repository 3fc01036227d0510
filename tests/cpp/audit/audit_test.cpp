#include "peephole/audit/audit.h"

#include <fmt/format.h>

#include <cmath>

#include "audit/simulated_logs.h"
#include "error_matchers.h"

namespace peephole::audit {
namespace {

using testing::Contains;
using testing::HasSubstr;

Result audited(const SimulatedLog& log) { return run(log.records, log.options); }

/// Every number that the answer rests on, to the last digit.
std::string digest(const Result& result, int digits = 17) {
  std::string text = fmt::format("{} {:.{}}", result.verdict, result.bound, digits);
  for (const Finding& own : result.findings) {
    text += fmt::format("\n{} {} {:.{}} {:.{}}", own.feature, own.significant, own.p, digits,
                        own.gain, digits);
  }
  return text;
}

TEST(Audit, FindsTheBanditsColumnItsRuleAndItsWorth) {
  const Result result = audited({"bandit", 500, 20, 1});
  EXPECT_EQ(result.verdict, "add");
  const Finding& best = result.findings[0];
  EXPECT_EQ(best.feature, "signal");
  EXPECT_LT(best.interval[0], 0.08);
  EXPECT_GT(best.interval[1], 0.08);
  EXPECT_LT(best.interval[1] - best.interval[0], 0.04);
  EXPECT_NEAR(best.projected_gain, 20 * 0.08, 0.4);
  ASSERT_EQ(best.rules.size(), 1);
  EXPECT_EQ(best.rules[0].sides[1].condition, "signal is 1");
  EXPECT_EQ(best.rules[0].sides[1].action, "1");
  EXPECT_EQ(result.shuffled_findings, 0);
}

TEST(Audit, SellsNoNoiseNoMerePredictionAndNoTrap) {
  for (const char* task : {"noise", "predictive", "Markov", "trap", "drifting"}) {
    for (const std::uint64_t seed : {1, 2}) {
      EXPECT_FALSE(audited({task, 300, 20, seed}).findings[0].significant) << task << seed;
    }
  }
}

TEST(Audit, AtADiscountOfZeroTheTrapIsAFinding) {
  SimulatedLog log("trap", 300, 20, 1);
  log.options.discount = 0;
  EXPECT_EQ(audited(log).verdict, "add");
}

TEST(Audit, ADriftingLoggerTakenForACoinGetsAWarningAndFoolsOnlyTheOldMethod) {
  SimulatedLog log("drifting", 1000, 20, 1);
  log.options.constant_propensity = 0.5;
  log.options.candidates = {"date"};  // or it is set apart as a leak
  EXPECT_FALSE(audited(log).findings.at(0).significant);
  log.options.settings = {{"method", "weighted"}};
  const Result result = audited(log);
  EXPECT_EQ(result.findings.at(0).feature, "date");
  EXPECT_TRUE(result.findings.at(0).significant);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("date may be a leak")));
  log.options.constant_propensity = 0.8;
  EXPECT_THAT(audited(log).warnings, Contains(HasSubstr("propensities disagree")));
}

TEST(Audit, FindsARangeInTheMiddleOfAColumn) {
  SimulatedLog log("noise", 4800, 1, 1);
  Random random(1);
  for (std::size_t row = 0; row < 4800; ++row) {
    const double hour = log.values("gauss")[row] = static_cast<double>(row % 24);
    log.values("reward")[row] =
        random.chance((hour >= 9 && hour <= 14) == (log.values("action")[row] == 1) ? 0.7 : 0.3);
  }
  EXPECT_EQ(audited(log).findings[0].rules.at(0).sides[1].condition, "gauss is over 8 up to 14");
}

TEST(Audit, ALoggerThatUsedTwoColumnsIsNoFinding) {
  SimulatedLog log("noise", 20'000, 1, 1);
  log.options.constant_propensity.reset();
  Random random(1);
  for (std::size_t row = 0; row < 20'000; ++row) {
    const double first = log.values("gauss")[row] = random.chance(0.5);
    const double second = log.values("coin")[row];
    const double action = log.values("action")[row] =
        random.chance(0.2 + (0.4 * first) + (0.2 * second));
    log.values("reward")[row] =
        (2 * second * log.values("signal")[row]) - (0.2 * action) + random.normal();
  }
  EXPECT_EQ(audited(log).verdict, "nothing");
}

TEST(Audit, RowsCopiedWithSmallChangesAreNoMemory) {
  for (const std::size_t changed : {1, 2000}) {
    SimulatedLog log("noise", 100, 20, 1);
    for (Column& column : log.records.columns) {
      const std::vector<double> copy = column.values;
      column.values.insert(column.values.end(), copy.begin(), copy.end());
    }
    std::fill_n(log.values("gauss").begin(), changed, 0);
    const Result result = audited(log);
    EXPECT_FALSE(result.findings[0].significant);
    EXPECT_EQ(result.duplicates, 2000 - changed);
  }
}

TEST(Audit, TellsNothingFromTooLittleData) {
  EXPECT_EQ(audited({"noise", 20'000, 1, 1}).verdict, "nothing");
  const Result small = audited({"noise", 200, 1, 1});
  EXPECT_EQ(small.verdict, "too_little_data");
  EXPECT_EQ(audited({"noise", 2 * (200 + small.more_units), 1, 1}).verdict, "nothing");
}

TEST(Audit, AStateThatOnlyLongExperienceShowsIsHidden) {
  // A context for a whole episode, which one noisy reward says little about.
  SimulatedLog log("noise", 150, 100, 1);
  Random random(1);
  for (std::size_t row = 0; row < log.records.rows(); ++row) {
    const bool right = log.values("action")[row] == static_cast<double>(row / 100 % 2);
    log.values("reward")[row] = random.chance(right ? 0.57 : 0.43) ? 1 : 0;
  }
  const Result result = audited(log);
  EXPECT_EQ(result.verdict, "hidden");
  EXPECT_EQ(result.findings[0].examples.size(), 8);
}

TEST(Audit, NamesALagWithinTheSettingsReach) {
  SimulatedLog log("noise", 200, 30, 1);
  Random random(1);
  for (std::size_t row = 0; row < log.records.rows(); ++row) {
    const bool right = row % 30 >= 11 && log.values("action")[row] == log.values("coin")[row - 11];
    log.values("reward")[row] = random.chance(right ? 0.7 : 0.3) ? 1 : 0;
  }
  EXPECT_FALSE(audited(log).findings[0].significant);
  log.options.settings = {{"lags", 12}};
  const Result result = audited(log);
  EXPECT_EQ(result.verdict, "remember");
  EXPECT_EQ(result.findings[0].pieces, parse_pieces("lag(coin,11)"));
  EXPECT_THAT(result.to_json(), HasSubstr(R"j("piece":"lag","lag":11,"text":"lag(coin,11)")j"));
}

TEST(Audit, GivesOneAnswerWhateverTheOrderOfRowsAndColumnsOrTheThreads) {
  for (const bool episodes : {true, false}) {
    SimulatedLog log("bandit", 100, 20, 2);
    log.options.constant_propensity.reset();
    if (!episodes) log.options.episode.clear();
    const std::string expected = digest(audited(log));
    for (Column& column : log.records.columns) Random(5).shuffle(std::span(column.values));
    std::ranges::reverse(log.records.columns);
    log.options.threads = 3;
    EXPECT_EQ(digest(audited(log)), expected);
  }
}

TEST(Audit, ARowTwiceIsDroppedAndActionsAreOnlyLabels) {
  SimulatedLog log("bandit", 100, 20, 2);
  const std::string expected = digest(audited(log));
  for (Column& column : log.records.columns) column.values.push_back(double(column.values[7]));
  for (double& action : log.values("action")) action = 20 + (10 * action);
  const Result result = audited(log);
  EXPECT_EQ(digest(result), expected);
  EXPECT_EQ(result.duplicates, 1);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("put in the order of step")));
  EXPECT_THAT(result.actions, testing::ElementsAre("20", "30"));
}

TEST(Audit, OnCutOffEpisodesOfUnequalLengthAConstantAddedToTheRewardChangesNothing) {
  SimulatedLog log("bandit", 150, 20, 3);
  log.options.discount = 0.9;
  for (std::size_t row = 0; row < log.records.rows(); ++row) {
    log.values("episode")[row] = std::floor(std::sqrt(8 * row));
    log.values("step")[row] = static_cast<double>(row);
  }
  const std::string expected = digest(audited(log), 6);
  for (double& reward : log.values("reward")) reward += 10;
  EXPECT_EQ(digest(audited(log), 6), expected);
}

TEST(Audit, AConstantRewardHasIntervalsOfNoWidth) {
  SimulatedLog log("noise", 50, 20, 1);
  std::ranges::fill(log.values("reward"), 0.1);
  const Result result = audited(log);
  EXPECT_EQ(result.verdict, "nothing");
  EXPECT_EQ(result.bound, 0);
  ASSERT_FALSE(result.findings.empty());
  for (const Finding& finding : result.findings) EXPECT_THAT(finding.interval, testing::Each(0));
}

TEST(Audit, APropensityColumnIsOfTheActionTakenUnlessToldOtherwise) {
  SimulatedLog log("drifting", 200, 20, 1);
  log.records.columns.push_back({"chance"});
  for (const double date : log.values("date"))
    log.values("chance").push_back(0.2 + (0.6 * date / 200));
  log.options.propensity = "chance";
  EXPECT_THAT(audited(log).warnings, Contains(HasSubstr("propensities disagree")));
  log.options.propensity_of_second = true;
  const Result second = audited(log);
  EXPECT_THAT(second.warnings, testing::IsEmpty());
  log.options.propensity_of_second.reset();
  std::ranges::transform(log.values("chance"), log.values("action"), log.values("chance").begin(),
                         [](double probability, double action) {
                           return action == 1 ? probability : 1 - probability;
                         });
  EXPECT_EQ(digest(audited(log)), digest(second));
}

TEST(Audit, ALeakIsSetApartUnlessItIsNamed) {
  SimulatedLog log("noise", 2000, 1, 1);
  std::ranges::transform(log.values("action"), log.values("reward"), log.values("coin").begin(),
                         std::equal_to());
  const Result apart = audited(log);
  EXPECT_FALSE(apart.findings[0].significant);
  ASSERT_EQ(apart.leaks.size(), 1);
  EXPECT_THAT(apart.leaks[0].leak, HasSubstr("explains nearly all of the reward"));
  log.options.candidates = {"coin"};
  EXPECT_EQ(audited(log).verdict, "add");
}

TEST(Audit, RefusesByRowOrColumn) {
  const auto changing = [](const auto& change) {
    return [=] {
      SimulatedLog log("noise", 100, 20, 1);
      log.records.sources = {{"a.csv", 2000, 2}};
      change(log);
      audited(log);
    };
  };
  for (const double probability : {0.0, 1.5, -0.7}) {
    EXPECT_THAT(
        changing([=](SimulatedLog& log) {
          log.options.constant_propensity.reset();
          log.options.propensity = "coin";
          std::ranges::fill(log.values("coin"), 0.5);
          log.values("coin")[410] = probability;
        }),
        fails_with("a.csv, row 412: the propensity is", probability < 0 ? "logarithm" : ""));
  }
  EXPECT_THAT(changing([](SimulatedLog& log) { log.options.action = "episode"; }),
              fails_with("episode, has more than the limit of 64", "an id"));
  EXPECT_THAT(changing([](SimulatedLog& log) { log.options.action = "gauss"; }),
              fails_with("gauss", "bins", "--randomized"));
  EXPECT_THAT(changing([](SimulatedLog& log) { log.options.observation = {"reward"}; }),
              fails_with("reward is the reward"));
  EXPECT_THAT(changing([](SimulatedLog& log) { log.options.available = "step"; }),
              fails_with("row 4: step is \"2\""));
  EXPECT_THAT(changing([](SimulatedLog& log) { log.values("step")[0] = std::nan(""); }),
              fails_with("row 2: step is missing"));
  EXPECT_THAT(changing([](SimulatedLog& log) {
                for (std::size_t row = 0; row < 2000; ++row)
                  log.values("state")[row] = static_cast<double>(row % 61);
                log.options.observation = {"state", "step"};
              }),
              fails_with("with step", "limit of 1024 cells", "to the candidates"));
}

}  // namespace
}  // namespace peephole::audit
