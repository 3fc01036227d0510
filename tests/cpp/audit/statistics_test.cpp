#include <gmock/gmock.h>

#include <cmath>

#include "peephole/audit/candidates/history.h"
#include "peephole/audit/inference/inference.h"
#include "peephole/audit/inference/propensities.h"
#include "peephole/audit/inference/tails.h"
#include "peephole/audit/records.h"

namespace peephole::audit {
namespace {

using testing::ElementsAre;

Decisions decisions_of(const Records& records, const Options& options) {
  std::vector<std::string> warnings;
  return read_decisions(records.frame(), options, warnings);
}

Column numbers(const char* name, std::vector<double> values) {
  return {.name = name, .values = std::move(values)};
}

TEST(Tails, MatchPrintedTables) {
  EXPECT_NEAR(student_tail(2.776, 4), 0.025, 1e-4);
  EXPECT_NEAR(student_quantile(0.05, 10), 1.812, 1e-3);
  EXPECT_NEAR(combined(std::vector{0.03}), 0.03, 1e-12);
  // z = 1.96: half of P(chi-square(1) > 3.84) and a quarter of exp(-3.84 / 2).
  EXPECT_NEAR(combined(std::vector{0.025, 0.9}), (0.05 / 2) + (std::exp(-1.96 * 1.96 / 2) / 4),
              1e-5);
  EXPECT_EQ(discovery_threshold(std::vector{0.03, 0.011, 0.5, 0.028}, 0.05), 0.03);
  EXPECT_EQ(discovery_threshold(std::vector{0.03, 0.9}, 0.05), -1);
}

TEST(Inference, ClustersByUnitAndGivesAHandCalculatedGain) {
  // Six units, each with every side and action twice. The action that matches the side pays 2 and
  // 4 in turn, unit by unit, and the other pays 0. Side 1 has a third row of each action.
  Records records{
      {numbers("unit", {}), numbers("side", {}), numbers("action", {}), numbers("reward", {})}};
  for (int row = 0; row < 60; ++row) {
    const int unit = row / 10;
    const int side = row % 10 < 4 ? 0 : 1;
    const std::array values{unit, side, row % 2, row % 2 == side ? 2 + (2 * (unit % 2)) : 0};
    for (std::size_t column = 0; column < 4; ++column)
      records.columns[column].values.push_back(values[column]);
  }
  const Decisions log = decisions_of(
      records,
      {.action = "action", .reward = "reward", .unit = "unit", .constant_propensity = 0.5});
  const Variable side = variable_of(records.frame().column("side"), log.order.rows);
  const Outcome outcome = discounted_outcome(log, 0);
  const Weighted data{log, side, log.weights};
  const LevelSums sums(data, outcome);
  Cells cells(sums, {2});
  // Twelve rows at 1 from their mean, and a row at the overall variance of 2.75 in each cell.
  EXPECT_NEAR(cells.error(0, 0, 1), std::sqrt((12 + (2 * 2.75)) / 144), 1e-12);
  cells.cluster();
  // Six means at 1 from theirs: 6 / 5 / 6.
  EXPECT_NEAR(cells.error(0, 0, 1), std::sqrt(0.2), 1e-12);
  const std::vector<Contrast> each = contrasts(cells);
  ASSERT_EQ(each.size(), 1);
  EXPECT_NEAR(each[0].p, student_tail(3 / std::sqrt(0.2), 5), 1e-12);
  EXPECT_EQ(each[0].unsplit, 1);
  const Gain gain = gain_of(cells, each);
  EXPECT_NEAR(gain.value, 0.4 * 3, 1e-12);
  // With rows taken as independent, the variance of the share counts too, and that is the larger.
  EXPECT_NEAR(gain.interval[1] - gain.value,
              2.5706 * std::sqrt((9 * 0.4 * 0.6 / 60) + (0.16 * 12 / 144)), 1e-4);
  EXPECT_NEAR(Bounds(2)(cells), 0.4 * (3 + (2.5706 * std::sqrt(0.2))), 1e-4);
}

TEST(Outcome, AddsBackTheRegretOfLaterActions) {
  // Action 1 pays 1 and action 0 nothing, so a later step is worth the same whichever is taken.
  Records records{{numbers("episode", {}), numbers("action", {}), numbers("reward", {})}};
  for (unsigned row = 0; row < 4000; ++row) {
    const unsigned action = (row >> (1U + (row % 2))) & 1U;
    const std::array values{row / 2, action, action};
    for (std::size_t column = 0; column < 3; ++column)
      records.columns[column].values.push_back(values[column]);
  }
  const Outcome outcome = discounted_outcome(
      decisions_of(records, {.action = "action", .reward = "reward", .episode = {"episode"}}), 0.5);
  // Steps 0 and 4 take action 0, and are followed by 0 and by 1. A plain return would differ by
  // 0.5.
  EXPECT_NEAR(outcome.values[0], outcome.values[4], 0.1);
  EXPECT_NEAR(outcome.values[2] - outcome.values[0], 1, 0.1);
}

TEST(History, UsesNoLaterStepAndNoOtherEpisode) {
  const Records records{
      {numbers("episode", {1, 1, 1, 1, 2, 2, 2}), numbers("cue", {0, 5, 0, 0, 7, 0, 0}),
       numbers("action", {0, 1, 1, 0, 1, 0, 0}), numbers("reward", {1, 0, 0, 0, 1, 1, 1})}};
  const Options options{.action = "action", .reward = "reward", .episode = {"episode"}};
  const Decisions log = decisions_of(records, options);
  const auto shown = [](const Variable& variable) {
    std::string text = variable.name + ":";
    for (const std::uint16_t level : variable.levels) text += " " + variable.labels[level];
    return text;
  };
  const Series numbers = records.frame().column("cue");
  const Variable cue = variable_of(numbers, log.order.rows);
  const std::vector<Variable> pieces = last_unusual(log, cue);
  EXPECT_EQ(shown(pieces[0]), "last cue other than 0: none yet 5 5 5 7 7 7");
  EXPECT_EQ(shown(pieces[1]),
            "steps since cue other than 0: never 0 or 1 0 or 1 2 0 or 1 0 or 1 2");
  EXPECT_EQ(pieces[1].pieces, parse_pieces("since(cue)"));
  const auto piece = [&](const char* text, bool late = false) {
    return shown(piece_variable(log, {&cue, &numbers, late}, parse_piece(text), 2));
  };
  EXPECT_EQ(piece("lag(cue,2)"), "cue 2 steps ago: none yet none yet 0 5 none yet none yet 7");
  EXPECT_EQ(piece("lag(cue,2)", true), piece("lag(cue,2)"));
  EXPECT_EQ(piece("first(cue)"), "first cue: 0 0 0 0 7 7 7");
  EXPECT_EQ(piece("sum(cue)"), "sum of cue so far: 0 5 5 5 7 7 7");
  EXPECT_EQ(piece("sum(cue)", true), "sum of cue so far: 0 0 5 5 0 7 7");
  // As release 0.1's saved answers mean them.
  const std::vector<Variable> memories = last_unusual(log, cue, true);
  EXPECT_EQ(shown(memories[0]), "last cue other than 0: none yet none yet 5 5 none yet 7 7");
  EXPECT_EQ(shown(memories[1]), "steps since cue other than 0: never never 1 2 never 1 2");
  EXPECT_EQ(shown(previous_step(log, options)[3]),
            "previous (action, reward): none yet (0, 1) (1, 0) (1, 0) none yet (1, 1) (0, 1)");
}

TEST(Variable, CutsAtOctilesAndKeepsMissingAsALevel) {
  Column column = numbers("age", {std::nan("")});
  std::vector<std::uint32_t> rows{0};
  for (std::uint32_t age = 1; age <= 80; ++age) {
    column.values.push_back(age);
    rows.push_back(age);
  }
  const Variable age = variable_of({.name = "age", .reals = column.values}, rows);
  EXPECT_THAT(age.tops, ElementsAre("10", "20", "30", "40", "50", "60", "70", "80"));
  const std::vector<Cut> cuts = cuts_of(age);
  ASSERT_EQ(cuts.size(), 8);
  EXPECT_EQ(side_text(age, cuts[3], 0, ~0UL), "age <= 40 or missing");
  EXPECT_EQ(side_text(age, cuts[3], 1, ~0UL), "age > 40");
  EXPECT_EQ(side_text(age, cuts[7], 0, ~0UL), "age is not missing");
}

TEST(Propensities, AreEstimatedInStretchesOfTime) {
  // Action 1 has a probability of 1 in 5 in the first half, and 4 in 5 in the second.
  Records records{{numbers("action", {}), numbers("reward", std::vector<double>(6400))}};
  for (int row = 0; row < 6400; ++row)
    records.columns[0].values.push_back((row % 5 == 0) == (row < 3200) ? 1 : 0);
  const Decisions log = decisions_of(records, {.action = "action", .reward = "reward"});
  const std::vector<float> weights = estimated_weights(log, log.observation, nullptr);
  EXPECT_THAT((std::array{weights[0], weights[1], weights[6390], weights[6391]}),
              ElementsAre(2.5, 0.625, 2.5, 0.625));
}

}  // namespace
}  // namespace peephole::audit
