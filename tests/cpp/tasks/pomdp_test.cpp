#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "error_matchers.h"
#include "peephole/tasks/pomdp/model_task.h"
#include "peephole/tasks/pomdp/parser.h"
#include "tasks/driver.h"

namespace peephole::pomdp {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

const std::string kTop =
    "discount: 0.5\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: x y\n";
const std::string kTables = "T: * identity\nO: * uniform\n";

std::vector<double> dense(const Probabilities& probabilities, std::size_t size) {
  std::vector<double> row(size);
  for (std::size_t place = 0; place < probabilities.outcomes.size(); ++place) {
    row.at(probabilities.outcomes[place]) = probabilities.chance(place);
  }
  return row;
}

auto near(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-12), expected); }

TEST(PomdpFile, EveryFormOfStart) {
  const double third = 1.0 / 3;
  const std::vector<std::pair<std::string, std::vector<double>>> cases = {
      {"", {third, third, third}},
      {"start: uniform", {third, third, third}},
      {"start: b", {0, 1, 0}},
      {"start: 2", {0, 0, 1}},
      {"start: 0 1 0", {0, 1, 0}},
      {"start:\n.25 +25e-2 5E-1", {0.25, 0.25, 0.5}},
      {"start include: a 2", {0.5, 0, 0.5}},
      {"start exclude : a", {0, 0.5, 0.5}}};
  for (const auto& [line, expected] : cases) {
    const Model model = parse(fmt::format("{}{}\n{}T: go : b reset", kTop, line, kTables), "m");
    EXPECT_THAT(dense(model.start, 3), near(expected)) << line;
    EXPECT_THAT(dense(model.transitions(0, 1), 3), near(expected)) << line;
  }
}

TEST(PomdpFile, CostsAreNegatedAndAFileWithoutObservationsShowsItsState) {
  const Model model = parse(
      "values: cost discount: 1 actions: 1 states: 2 T: 0 uniform R: 0  1 2 3 4 R: 0 : 1 : 1 : * 6",
      "m");
  EXPECT_EQ(model.expected_reward(0, 0), -1.5);
  EXPECT_EQ(model.expected_reward(0, 1), -4.5);
  EXPECT_THAT(dense(model.sights(0, 1), 2), ElementsAre(0, 1));
  EXPECT_EQ(state_visible_value(model, 10), -30);
}

TEST(PomdpFile, StatesThatShareTheirTransitionsKeepTheirOwnRewards) {
  // Reaching state 0 pays 4096, which is 1 a step on average. Leaving state 1 pays 4097 instead.
  const Model model = parse(
      "values: reward discount: 0.95 actions: 2 states: 4096 T: * uniform "
      "R: * : * : 0 4096 R: 1 : 1 : * 4097",
      "m");
  EXPECT_NEAR(state_visible_value(model, 1), 2 / (1 - 0.95), 1e-6);
}

TEST(PomdpFile, ReadsTheSameHoweverItWasSaved) {
  const Model model = parse(
      "\xEF\xBB\xBF# caf\xE9\r\n\r\nDISCOUNT : 0.5\rValues:\tREWARD\rstates: t o#two\ractions: r\r"
      "t:r:t:o 1 t:r:o Uniform r:r:t:o 7",
      "m");
  EXPECT_THAT(model.states, ElementsAre("t", "o"));
  EXPECT_EQ(model.expected_reward(0, 0), 7);
}

TEST(PomdpFile, AFaultGetsItsLineAndCause) {
  const auto reading = [](const std::string& text) { return [=] { (void)parse(text, "m"); }; };
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"T: goo : a : a 1", R"("goo" is no action; the nearest is "go")"},
      {"T: go : 3 : a 1", "\"3\" is no state; they are numbered 0 to 2"},
      {"T: go : a : b 0.5", "the probabilities of T: go : a sum to 1.5, not 1"},
      {"O: go : a 0,5 0,5", "expected a probability from 0 to 1, found \"0,5\""},
      {"O: go : a -1 2", "expected a probability"},
      {"O: go : a 1", "expected a probability from 0 to 1, found the end of the file"},
      {"O: go : a 1 0 0", "expected no more numbers"},
      {"O: go identity", "expected a probability"},
      {"R: go 1", "expected \":\""},
      {"R: go : a : a : x nan", "expected a reward"},
      {"start: a", "expected T:, O: or R:"}};
  for (const auto& [line, cause] : faults) {
    EXPECT_THAT(reading(fmt::format("{}{}{}", kTop, kTables, line)),
                fails_with("m, line 8: " + cause));
  }
  EXPECT_THAT(reading(""), fails_with("line 1: expected discount:"));
  EXPECT_THAT(reading("#\r\n\rdiscount: 2"), fails_with("line 3: expected a discount from 0 to 1"));
  EXPECT_THAT(reading("states: a b a"), fails_with("\"a\" is declared twice"));
  EXPECT_THAT(reading("states: a, b"), fails_with("\"a,\" cannot be a name"));
  EXPECT_THAT(reading(kTop + "states: 2"), fails_with("line 6: states is given twice"));
  EXPECT_THAT(reading(kTop + "T: * identity"), fails_with("ends without giving O: go : a"));
  EXPECT_THAT(reading(kTop + "start exclude: a b c"), fails_with("line 6", "start sum to 0"));
  EXPECT_THAT(reading(std::string("d\0i\0", 4)), fails_with("UTF-16"));
  EXPECT_THAT(reading("states: 99999999999999999999999"), fails_with("past the limit of 65536"));
  EXPECT_THAT(reading("discount: 1 values: cost states: 60000 actions: 1000"),
              fails_with("past the limit of 2097152 pairs"));
}

TEST(PomdpFile, AWildcardRowIsStoredOnce) {
  const Model model = parse("discount: 1 values: cost states: 5000 actions: 4 T: * uniform", "m");
  EXPECT_EQ(model.transitions.distinct.size(), 1);
  EXPECT_NEAR(model.transitions(3, 4999).chance(17), 2e-4, 1e-12);
}

/// Writes random lines, and applies each to plain dense tables as the format describes it.
class RandomModel {
 public:
  static constexpr std::size_t kSize = 3;

  explicit RandomModel(std::uint64_t seed) : random_(seed) {
    for (int line = 0; line < 12; ++line) {
      write_probabilities('T', moves);
      write_probabilities('O', sights);
      write_rewards();
    }
  }

  std::string text =
      "discount: 0.9 values: reward states: 3 actions: 3 observations: 3\nT: * uniform O: * "
      "uniform\n";
  std::vector<double> moves = std::vector<double>(27, 1.0 / 3);
  std::vector<double> sights = moves;
  std::vector<double> rewards = std::vector<double>(81);

 private:
  /// `count` indices, where kSize stands for a wildcard.
  std::vector<std::size_t> indices(std::size_t count) {
    std::vector<std::size_t> chosen(count);
    for (std::size_t& index : chosen) index = random_.below(kSize + 1);
    return chosen;
  }

  /// The numbers fill the indices that are not given, in row-major order.
  void write(char letter, const std::vector<std::size_t>& given, const std::vector<double>& numbers,
             std::vector<double>& table) {
    text += letter;
    for (const std::size_t index : given)
      text += index == kSize ? " : *" : fmt::format(":{}", index);
    text += fmt::format(" {}\n", fmt::join(numbers, " "));
    for (std::size_t cell = 0; cell < table.size(); ++cell) {
      std::size_t stride = table.size();
      const auto matches = [&](std::size_t index) {
        stride /= kSize;
        return index == kSize || index == cell / stride % kSize;
      };
      if (std::ranges::all_of(given, matches)) table[cell] = numbers[cell % numbers.size()];
    }
  }

  void write_probabilities(char letter, std::vector<double>& table) {
    const std::size_t count = 1 + random_.below(3);
    std::vector<double> numbers(count == 1 ? 9 : 3);
    for (std::size_t quarter = 0; quarter < 4 * numbers.size() / kSize; ++quarter) {
      numbers[(quarter / 4 * kSize) + random_.below(kSize)] += 0.25;
    }
    if (count < 3) {
      write(letter, indices(count), numbers, table);
      return;
    }
    std::vector<std::size_t> given = indices(2);
    given.push_back(kSize);
    write(letter, given, {random_.chance(0.5) ? numbers[0] : 0}, table);
    for (given[2] = 0; given[2] < kSize; ++given[2])
      write(letter, given, {numbers[given[2]]}, table);
  }

  void write_rewards() {
    const std::size_t count = 2 + random_.below(3);
    std::vector<double> numbers(count == 2 ? 9 : (count == 3 ? 3 : 1));
    for (double& number : numbers) number = random_.normal() * 1e-5;
    write('R', indices(count), numbers, rewards);
  }

  Random random_;
};

TEST(PomdpFile, LaterLinesOverrideEarlierOnesAsInDenseTables) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const RandomModel expected(seed);
    const Model model = parse(expected.text, "m");
    std::vector<double> moves, sights, rewards;
    for (std::uint32_t row = 0; row < 9; ++row) {
      for (const double probability : dense(model.transitions(row / 3, row % 3), 3))
        moves.push_back(probability);
      for (const double probability : dense(model.sights(row / 3, row % 3), 3))
        sights.push_back(probability);
      for (std::uint32_t cell = 0; cell < 9; ++cell)
        rewards.push_back(model.rewards({row / 3, row % 3, cell / 3, cell % 3}));
    }
    ASSERT_THAT(moves, near(expected.moves)) << expected.text;
    ASSERT_THAT(sights, near(expected.sights)) << expected.text;
    ASSERT_EQ(rewards, expected.rewards) << expected.text;
  }
}

TEST(PomdpFile, DamagedTextIsRefusedByLineOrIsAModel) {
  Random random(1);
  const std::string sound = RandomModel(0).text;
  std::size_t refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string text = sound;
    text.replace(random.below(text.size()), random.below(4), 1, "*:#\n 09.-eT"[random.below(11)]);
    try {
      EXPECT_TRUE(std::isfinite(state_visible_value(parse(text, "m"), 1))) << text;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("m, line "));
      ++refused;
    }
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(100), testing::Lt(390)));
}

Task task_of(const std::string& text) { return model_task(parse(text, "m"), "m"); }

TEST(PomdpTask, OpensBlankOnlyWhereObservationsDependOnTheAction) {
  const std::string model =
      kTop + "start: b T: * identity O: * : * : x 1 O: * : b 0 1 R: * : * : * : * 1\n";
  EXPECT_THAT(Driver(task_of(model), {1}).observation(), ElementsAre(1));
  Driver blank(task_of(model + "O: stay : a uniform"), {1}, {{"task.reveal", true}});
  EXPECT_THAT(blank.observation(), ElementsAre(2, 1));
  EXPECT_THAT(blank.step(0).observation, ElementsAre(1, 1));
}

TEST(PomdpTask, IsCutOffAtADiscountOfAThousandthAndEndsWhereNothingMoreCanHappen) {
  Driver driver(task_of(kTop + "start: a " + kTables + "T: go : a 0 0 1 R: stay : a : * : * 1"),
                {1});
  EXPECT_EQ(driver.env().discount(), 0.5);
  for (int step = 1; step <= 10; ++step) EXPECT_EQ(driver.step(1).truncated, step == 10);
  EXPECT_TRUE(driver.step(0).terminated);
}

TEST(PomdpTask, DrawsWithTheModelsProbabilities) {
  Driver driver(task_of(kTop + "T: * : * 0.1 0 0.9 O: * : * 0.3 0.7 R: * : * : c : y 1"), {1});
  double total = 0;
  for (const Step& step : driver.play(20'000)) total += step.reward;
  EXPECT_NEAR(total / 20'000, 0.63, 0.015);
}

}  // namespace
}  // namespace peephole::pomdp
