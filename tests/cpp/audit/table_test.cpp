#include <gmock/gmock.h>

#include <cmath>

#include "error_matchers.h"
#include "peephole/audit/audit.h"
#include "peephole/audit/inference/inference.h"
#include "peephole/log/series_reader.h"

namespace peephole::audit {
namespace {

using Use = SeriesReader::Use;
using Texts = std::vector<std::string>;

Series read_texts(const Texts& texts, Use use = Use::kValue, const Notation& notation = {}) {
  SeriesReader reader("x", use, notation);
  for (const std::string& text : texts) reader.add(text);
  if (reader.must_read_again()) {
    reader = SeriesReader("x", use, notation, true);
    for (const std::string& text : texts) reader.add(text);
  }
  std::vector<std::string> warnings;
  return reader.finish(warnings);
}

TEST(Series, KeysAreInTheOrderOfTheValues) {
  const Series reals{.reals = {-1e300, -2.5, -1e-300, 0, 1e-300, 0.1, 7e22, -0.0, std::nan("")}};
  for (std::size_t row = 1; row < 7; ++row) EXPECT_LT(reals.key(row - 1), reals.key(row));
  EXPECT_EQ(reals.key(7), reals.key(3));
  EXPECT_TRUE(reals.missing(8));
  EXPECT_EQ(reals.text(1), "-2.5");
  const Series names =
      Series{.type = Series::Type::kInteger, .integers = {10, 9, Series::kMissing, 10}}.as_names();
  EXPECT_THAT(names.labels, testing::ElementsAre("9", "10"));
  EXPECT_THAT(names.codes, testing::ElementsAre(1, 0, Series::kNoCode, 1));
}

TEST(SeriesReader, NeverMergesTwoNames) {
  const std::vector<Texts> pairs{{"1_23", "12_3"},
                                 {"007", "7"},
                                 {"07", "7"},
                                 {"1.1", "1.10"},
                                 {"10e2", "1e3"},
                                 {"912345678901234561", "912345678901234562"},
                                 {"912345678901234561.0", "912345678901234562.0"},
                                 {"18446744073709551614", "18446744073709551615"}};
  for (const Use use : {Use::kValue, Use::kAction, Use::kId}) {
    for (const Texts& pair : pairs) {
      const Series series = read_texts(pair, use);
      EXPECT_EQ(series.text(0), pair[0]);
      EXPECT_EQ(series.text(1), pair[1]);
    }
  }
}

TEST(SeriesReader, KeepsNumbersThatAreOnlySpeltUnusually) {
  EXPECT_THAT(read_texts({"08", "+9", " 10 ", "n/a"}).integers,
              testing::ElementsAre(8, 9, 10, Series::kMissing));
  EXPECT_THAT(read_texts({"1", "1.0", "-0.00", "0.00", "2.50"}).reals,
              testing::ElementsAre(1, 1, 0, 0, 2.5));
  EXPECT_THAT(read_texts({"1_000", "Yes", "0,5"}, Use::kQuantity, {','}).reals,
              testing::ElementsAre(1000, 1, 0.5));
  EXPECT_THAT(read_texts({"007", "7"}, Use::kValue, {.codes_are_names = false}).integers,
              testing::ElementsAre(7, 7));
}

TEST(SeriesReader, FindsANameAfterThousandsOfNumbers) {
  Texts texts;
  for (int number = 0; number < 3000; ++number) texts.push_back(std::to_string(number));
  EXPECT_EQ(read_texts(texts).integers[2999], 2999);
  texts.emplace_back("0.5");
  EXPECT_EQ(read_texts(texts).reals[2999], 2999);
  texts.emplace_back("007");
  const Series names = read_texts(texts);
  EXPECT_EQ(names.text(7), "7");
  EXPECT_EQ(names.text(3001), "007");
}

TEST(SeriesReader, TakesDeclaredCodesAsMissingButSparesTheIdWithThatNumber) {
  const Notation notation{.missing = {".", "99"}};
  EXPECT_THAT(read_texts({"1", ".", "99.0"}, Use::kValue, notation).integers,
              testing::ElementsAre(1, Series::kMissing, Series::kMissing));
  EXPECT_THAT(read_texts({".", "99"}, Use::kId, notation).integers,
              testing::ElementsAre(Series::kMissing, 99));
  EXPECT_THAT(read_texts({"1", "99"}, Use::kCategory, notation).integers,
              testing::ElementsAre(1, Series::kMissing));
}

TEST(SeriesReader, KeepsTheNanosecondsOfSeconds) {
  EXPECT_THAT(read_texts({"1719846000.000000002", "1719846000.00000001"}, Use::kTime).integers,
              testing::ElementsAre(1719846000000000002, 1719846000000000010));
  EXPECT_THAT([] { read_texts({"1_23", "12_3"}, Use::kTime); }, fails_with("1_23", "order"));
}

TEST(Records, FillAFrameWithEachKind) {
  const Records records{{{"when", Column::Kind::kDate, {86'400.25, std::nan("")}},
                         {"never", Column::Kind::kDate, {253'402'214'400, 0}},
                         {"city", Column::Kind::kText, {1, std::nan("")}, {"Bonn", "Kiel"}}}};
  const DataFrame frame = records.frame();
  EXPECT_THAT(frame.columns[0].integers,
              testing::ElementsAre(86'400'250'000'000, Series::kMissing));
  EXPECT_EQ(frame.columns[1].text(0), "9999-12-31");
  EXPECT_THAT(frame.columns[2].codes, testing::ElementsAre(1, Series::kNoCode));
  const Records unlabelled{{{"city", Column::Kind::kText, {1}, {"Bonn"}}}};
  EXPECT_THAT([&] { unlabelled.validate(); },
              fails_with("row 1: city is 1, which is out of range"));
}

TEST(LevelSums, LeaveOutOnlyObservationsThatNoCutCanTest) {
  // Observation 0 has 9 rows of each action, and observation 1 has 10: 5 on each side.
  DataFrame frame{{{"seen"}, {"side"}, {"action"}, {"reward"}}};
  for (int row = 0; row < 38; ++row) {
    const int side = row / 2 % 2;
    const std::array values{row < 20 ? 1 : 0, side, row % 2, (row % 2 == side ? 9 : 0) + (row % 3)};
    for (std::size_t column = 0; column < 4; ++column)
      frame.columns[column].reals.push_back(values[column]);
  }
  std::vector<std::string> warnings;
  const Decisions log = read_decisions(
      frame,
      {.action = "action", .reward = "reward", .observation = {"seen"}, .constant_propensity = 0.5},
      warnings);
  const Variable side = variable_of(frame.column("side"), log.order.rows);
  const Outcome outcome = discounted_outcome(log, 0);
  const Weighted data{log, side, log.weights};
  const LevelSums whole(data, outcome);
  const LevelSums part = whole.testable_part();
  EXPECT_THAT(part.variances, testing::ElementsAre(outcome.variances[1]));
  const double p = combined_p(contrasts(Cells(whole, {2})));
  EXPECT_LT(p, 0.05);
  EXPECT_EQ(combined_p(contrasts(Cells(part, {2}))), p);
}

}  // namespace
}  // namespace peephole::audit
