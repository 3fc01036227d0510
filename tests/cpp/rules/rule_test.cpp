#include "peephole/rules/rule.h"

#include <cmath>

#include "error_matchers.h"
#include "peephole/core/files.h"
#include "peephole/rules/apply.h"

namespace peephole::rules {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const double kGap = std::nan("");

std::string stored_text() { return read_file(PEEPHOLE_STORED "/1/rule.json", 10'000); }

Series names(std::string name, std::vector<std::string> labels, std::vector<std::int32_t> codes) {
  return {.name = std::move(name),
          .type = Series::Type::kName,
          .codes = std::move(codes),
          .labels = std::move(labels)};
}

std::string texts_of(const Series& column) {
  std::string all;
  for (std::size_t row = 0; row < column.size(); ++row) all += column.text(row) + " ";
  return all;
}

Rule asking(Condition condition) {
  return {{{std::move(condition), 1, 2}, {.action = "yes"}, {.action = "no"}}};
}

TEST(Rule, TheStoredFileReadsPrintsAndActsAsItDid) {
  const Rule rule = Rule::from_json(stored_text());
  EXPECT_EQ(Rule::from_json(rule.to_json()), rule);
  EXPECT_EQ(rule.text(), R"(if city is O'Fallon or missing: take call
if city is neither O'Fallon nor missing:
  if price - lag(price,1) <= 0.5: take wait
  if price - lag(price,1) > 0.5: take mail)");
  EXPECT_EQ(rule.sql(), R"x(CASE
  WHEN LOWER(TRIM(NULLIF("city", '-999'))) IN (LOWER('O''Fallon')) OR NULLIF("city", '-999') IS NULL THEN 'call'
  ELSE CASE
    WHEN NULLIF("price", -999) - "lag(price,1)" <= 0.5 THEN 'wait'
    ELSE 'mail'
  END
END)x");
  // Two people, with their days out of order. A first day has no change, which counts as a no.
  const DataFrame frame{{names("city", {"Bonn", "o'fallon", "Rome"}, {0, 0, 0, 1, -1, 2}),
                         {.name = "price", .reals = {3.5, 1, 3, 9, 9, 9}},
                         {.name = "person", .reals = {1, 1, 1, 2, 2, 2}},
                         {.name = "day", .reals = {3, 1, 2, 1, 2, 3}}}};
  std::vector<std::string> warnings;
  EXPECT_EQ(texts_of(apply(rule, frame, warnings)), "wait mail mail call call wait ");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("order of day"), HasSubstr("such as \"Rome\"")));
}

TEST(Rule, ReadsEachPieceOfThePastExactly) {
  constexpr std::int64_t kBig = 9'007'199'254'740'993;
  const DataFrame frame{
      {{.name = "episode", .reals = {1, 1, 1, 1, 2, 2}},
       {.name = "x", .reals = {0, 5, kGap, 0, 0, 2}},
       {.name = "id", .type = Series::Type::kInteger, .integers = {kBig, 1, 2, 3, 4, 5}}}};
  std::vector<std::string> warnings;
  const Ordering order = put_in_order(frame, {.episode = {"episode"}}, warnings);
  const auto read = [&](const char* piece, bool late = false) {
    return texts_of(read_piece(frame, order, {parse_piece(piece), late, 0.0}));
  };
  EXPECT_EQ(read("lag(x,2)"), "missing missing 0 5 missing missing ");
  EXPECT_EQ(read("lag(id,1)", true), "missing 9007199254740993 1 2 missing 4 ");
  EXPECT_EQ(read("first(x)"), "0 0 0 0 0 0 ");
  EXPECT_EQ(read("last(x)"), "missing 5 missing missing missing 2 ");
  EXPECT_EQ(read("since(x)"), "missing 0 0 1 missing 0 ");
  EXPECT_EQ(read("sum(x)"), "0 5 5 5 0 2 ");
  EXPECT_EQ(read("sum(x)", true), "0 0 5 5 0 0 ");
}

TEST(Rule, ComparesTimesAndRefusesAColumnOfAnotherType) {
  const Rule rule = asking(
      {.kind = Condition::Kind::kTime, .terms = {{{.variable = "at"}}}, .threshold = 86'400.5});
  EXPECT_THAT(rule.sql(), HasSubstr(R"("at" <= TIMESTAMP '1970-01-02 00:00:00.500000')"));
  const std::int64_t day = 86'400 * Series::kNanoseconds;
  std::vector<std::string> warnings;
  const DataFrame times{{{.name = "at", .type = Series::Type::kTime, .integers = {day, 2 * day}}}};
  EXPECT_EQ(texts_of(apply(rule, times, warnings)), "yes no ");
  const DataFrame words{{names("at", {"7", "soon"}, {0, 1})}};
  EXPECT_THAT([&] { return apply(asking({.terms = {{{.variable = "at"}}}}), words, warnings); },
              fails_with("row 2: at is \"soon\"", "needs a number"));
}

TEST(Rule, MayBeAsDeepAsItHasNodes) {
  Rule rule;
  for (std::size_t step = 0; step < Rule::kMaxNodes / 2; ++step) {
    const Condition below{.terms = {{{.variable = "x"}}}, .threshold = static_cast<double>(step)};
    rule.nodes.push_back({below, (2 * step) + 1, (2 * step) + 2});
    rule.nodes.push_back({.action = std::to_string(step)});
  }
  rule.nodes.push_back({.action = "beyond"});
  std::vector<std::string> warnings;
  EXPECT_EQ(texts_of(apply(Rule::from_json(rule.to_json()),
                           {{{.name = "x", .reals = {1999.5, 3000}}}}, warnings)),
            "2000 beyond ");
}

TEST(Rule, ADamagedFileIsRefusedWithItsCause) {
  const std::vector<std::array<std::string, 3>> damages{
      {R"("format": 1)", R"("format": 2)", "has format 2"},
      {"Peephole rule", "Peephole refinement", "it is no rule"},
      {R"("no": 2)", R"("no": 0)", "node 0: 0 is no later node"},
      {R"("no": 2)", R"("no": 1)", "node 1: exactly one node"},
      {R"("no": 2)", R"("no": -1)", "whole number"},
      {R"("no": 2)", R"("else": 2)", "\"else\" is none of the keys"},
      {R"("at_most": 0.5)", R"("at_most": "low")", "node 2: type must be number"},
      {R"("lag": 1)", R"("lag": 10001)", "from 1 to 10000"},
      {R"("piece": "lag")", R"("piece": "mean")", "no piece of the past"},
      {R"("column": "city")", R"("column": "city", "late": true)", "not known before"},
      {R"("call")", std::string(100'000, '['), "nested more deeply"},
      {R"("call")", "call", "parse error"}};
  for (const auto& [before, after, cause] : damages) {
    std::string text = stored_text();
    text.replace(text.find(before), before.size(), after);
    EXPECT_THAT([&] { return Rule::from_json(text); }, fails_with(cause)) << before;
  }
}

}  // namespace
}  // namespace peephole::rules
