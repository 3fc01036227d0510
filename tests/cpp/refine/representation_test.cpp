#include "peephole/refine/representation.h"

#include "error_matchers.h"
#include "peephole/refine/designer.h"

namespace peephole::refine {
namespace {

using testing::ElementsAre;

std::vector<Feature> known() {
  return {Feature::real("speed", -0.07, 0.07, 4), Feature::whole("row", 3, 1),
          Feature::named("door", {"red", "green", "blue"})};
}

std::vector<std::string> texts(const Representation& representation) {
  std::vector<std::string> all;
  for (const Observation& observation : representation.observations())
    all.push_back(observation.text(known()));
  return all;
}

TEST(Question, ReadsBackWhatItPrints) {
  for (const char* text :
       {"speed > 0", "speed > -0.035", "row > 2", "door = blue", "door in {red, blue}"}) {
    EXPECT_EQ(Question::parse(text, known()).text(known()), text);
  }
  EXPECT_EQ(Question::parse("speed <= 0", known()), Question::above(0, 1));
  const Question both = Question::parse("row=2 and door=green", known());
  EXPECT_EQ(both.text(known(), false), "(row, door) != (2, green)");
  EXPECT_TRUE(both({0, 1, 1}));
  EXPECT_FALSE(both({0, 1, 2}));
  EXPECT_EQ(known()[0].level(0), 1);  // so that "speed > 0" is false at 0
}

TEST(Question, ThatCannotBeAskedSaysWhy) {
  const auto asking = [](const char* text) {
    return [=] { (void)Question::parse(text, known()); };
  };
  EXPECT_THAT(asking("sped > 0"), fails_with("no feature \"sped\"", "speed, row, door"));
  EXPECT_THAT(asking("speed > 0.01"), fails_with("The cuts are -0.035, 0, 0.035"));
  EXPECT_THAT(asking("speed = 0"), fails_with("real number"));
  EXPECT_THAT(asking("door > red"), fails_with("has no order"));
  EXPECT_THAT(asking("door = gren"), fails_with("nearest value is \"green\""));
  for (const char* text : {"row >= 2", "row < 2", ""})
    EXPECT_THAT(asking(text), fails_with("is no question"));
}

TEST(Representation, SplitsAndTakesBackAnyOfItsSplits) {
  const std::vector<State> states{{0, 0, 0}, {1, 0, 0}, {3, 0, 0}, {3, 2, 0}, {3, 2, 2}};
  Representation start("door in {green, blue}", known());
  for (const State& state : states) start.meet(state);
  const Representation fine = start.split(0, Question::above(0, 0), 0, states)
                                  .split(2, Question::above(0, 1), 1, states)
                                  .split(3, Question::above(1, 1), 2, states);
  EXPECT_THAT(fine.view().of_state, ElementsAre(0, 2, 3, 4, 1));
  EXPECT_EQ(texts(fine)[2], "door not in {green, blue} and -0.035 < speed <= 0");
  EXPECT_EQ(texts(fine)[4], "door not in {green, blue} and speed > 0 and row = 3");

  const Representation inner = fine.without(0, true, states);
  EXPECT_THAT(inner.splits(), ElementsAre(1, 2));
  EXPECT_THAT(inner.view().of_state, ElementsAre(1, 1, 2, 3, 0));
  EXPECT_THAT(texts(fine.without(0, false, states)),
              ElementsAre("door not in {green, blue}", "door in {green, blue}"));
}

TEST(SimulatedDesigner, PutsEachStateWithItsMajorityAndRefusesOneSide) {
  std::vector<Example> examples{{{0, 0, 0}, {3, 1}}, {{1, 0, 0}, {1, 2}}, {{2, 1, 0}, {0, 9}}};
  const Question question = by_majority(examples, {0, 1, 2}).value_or(Question::above(0, 0));
  EXPECT_THAT(question.members, ElementsAre(State{1, 0, 0}, State{2, 1, 0}));
  EXPECT_FALSE(question({3, 2, 0}));
  examples[0].visits = {1, 3};
  EXPECT_FALSE(by_majority(examples, {0, 1, 2}));
}

TEST(SimulatedDesigner, RanksCutsByTheInformationTheyShareWithTheSides) {
  const std::vector<Example> examples{
      {{0, 0, 0}, {9, 1}}, {{1, 1, 0}, {8, 2}}, {{2, 1, 0}, {1, 9}}};
  EXPECT_THAT(most_informative(examples, known()),
              ElementsAre(Question::above(0, 1), Question::above(0, 0), Question::above(1, 0)));
}

}  // namespace
}  // namespace peephole::refine
