#include "peephole/core/settings.h"

#include <rapidcheck.h>

#include <cmath>

#include "error_matchers.h"
#include "peephole/core/toml.h"

namespace peephole {
namespace {

Settings example() {
  return Settings({{"steps", 10, "", 0, 1e9},
                   {"ppo.gamma", 0.99, "", 0, 1},
                   {"net.normalize", true},
                   {"remember", Integers{}, "", 0},
                   {.key = "net.cell", .initial = "lstm", .choices = {"lstm", "gru"}}},
                  "task.");
}

Value after_setting(const std::string& key, const Value& value) {
  Settings settings = example();
  settings.set(key, value);
  return settings.value(key);
}

TEST(Settings, TextBecomesTheDeclaredType) {
  for (const char* text : {"2500000", "2_500_000", "2.5e6", "2.5M", "2500k"}) {
    EXPECT_EQ(after_setting("steps", text), Value(2'500'000)) << text;
  }
  EXPECT_EQ(after_setting("steps", 1e3), Value(1000));
  EXPECT_EQ(after_setting("ppo.gamma", 1), Value(1.0));
  EXPECT_EQ(after_setting("net.normalize", "False"), Value(false));
  EXPECT_EQ(after_setting("net.cell", "GRU"), Value("gru"));
  EXPECT_EQ(after_setting("remember", "13,14, 28-30"), Value(Integers{13, 14, 28, 29, 30}));
  EXPECT_EQ(after_setting("remember", "[]"), Value(Integers{}));
  EXPECT_EQ(after_setting("remember", 7), Value(Integers{7}));
}

TEST(Settings, ValuesThatWouldBeMisreadAreRefused) {
  const Overrides bad = {
      {"steps", "1.5"},     {"steps", "1,000"},          {"steps", true},      {"steps", -1},
      {"steps", ""},        {"ppo.gamma", "0,9"},        {"ppo.gamma", "nan"}, {"ppo.gamma", 1.5},
      {"net.normalize", 2}, {"net.cell", "rnn"},         {"remember", "5-3"},  {"remember", "-1"},
      {"remember", "1;2"},  {"remember", "0-2000000000"}};
  for (const auto& entry : bad) {
    EXPECT_THAT([&] { after_setting(entry.first, entry.second); },
                fails_with(entry.first + " must be", toml_text(entry.second)));
  }
}

TEST(Settings, AnUnknownKeyGetsTheNearest) {
  EXPECT_THAT([] { after_setting("ppo.gama", 1); }, fails_with("ppo.gama\"", "\"ppo.gamma\""));
  EXPECT_THAT([] { after_setting("cell", 1); }, fails_with("\"net.cell\""));
  EXPECT_EQ(after_setting("task.anything", 3), Value(3));
}

TEST(Toml, TablesAndDottedKeysGiveTheSameKeys) {
  const Overrides expected = {{"ppo.gamma", 0.5}, {"steps", 3}};
  EXPECT_EQ(parse_toml("steps = 3\n[ppo]\ngamma = 0.5\n", ""), expected);
  EXPECT_EQ(parse_toml("\xEF\xBB\xBFsteps = 3\r\nppo.gamma = 5e-1\r\n", ""), expected);
}

TEST(Toml, ErrorsNameTheFileAndLine) {
  EXPECT_THAT([] { return parse_toml("a = 1\nb = \n", "my.toml"); }, fails_with("my.toml, line 2"));
  EXPECT_THAT([] { return parse_toml("a = 1\nb = [0.5]", "my.toml"); },
              fails_with("line 2: b must"));
  std::string deep;
  for (int level = 0; level < 100'000; ++level) deep += "a.";
  EXPECT_THAT([&] { return parse_toml(deep + "a = 1", "my.toml"); }, fails_with("dots"));
}

TEST(Toml, AnyValueReadsBackAsItWasWritten) {
  const auto text = rc::gen::container<std::string>(rc::gen::inRange<char>(1, 127));
  EXPECT_TRUE(rc::check([&](std::int64_t integer, double real, const Integers& list) {
    const Overrides values = {{"a", integer}, {"b", real},     {"c", list},
                              {"d", *text},   {"e.f g", true}, {"e.h", std::round(real)}};
    RC_ASSERT(parse_toml(to_toml(values), "") == values);
  }));
}

}  // namespace
}  // namespace peephole
