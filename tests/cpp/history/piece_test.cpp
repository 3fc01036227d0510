#include "peephole/history/piece.h"

#include <string>
#include <vector>

#include "error_matchers.h"
#include "peephole/core/random.h"

namespace peephole {
namespace {

using testing::ElementsAre;
using enum Piece::Kind;

TEST(Pieces, EachKindIsReadAsItIsPrinted) {
  const std::vector<std::pair<std::string, Piece>> spellings{
      {"cell(4)", {kCell, "4"}},
      {"lag(4,23)", {kLag, "4", 23}},
      {"first(cue)", {kFirst, "cue"}},
      {"last(x[2])", {kLast, "x[2]"}},
      {"since(arm.grip force)", {kSince, "arm.grip force"}},
      {"sum(action[1])", {kSum, "action[1]"}}};
  for (const auto& [text, piece] : spellings) {
    EXPECT_EQ(piece.text(), text);
    EXPECT_EQ(parse_piece(text), piece) << text;
  }
}

TEST(Pieces, AListMayHaveSpacesCapitalsAndBareNames) {
  EXPECT_THAT(parse_pieces(" LAG ( Cue , 2 ),\n7, \"a (b)\", x[1],"),
              ElementsAre(Piece{kLag, "Cue", 2}, Piece{kCell, "7"}, Piece{kCell, "a (b)"},
                          Piece{kCell, "x[1]"}));
  EXPECT_THAT(parse_pieces(" "), ElementsAre());
}

TEST(Pieces, AListIsSplitOnlyOutsideBracketsAndQuotes) {
  EXPECT_THAT(split_pieces(R"(0-3, lag(4,23) ,x[1,2],"a\",(")"),
              ElementsAre("0-3", "lag(4,23)", "x[1,2]", R"("a\",(")"));
}

TEST(Pieces, AnAwkwardNameIsQuoted) {
  EXPECT_EQ((Piece{kLag, "weight, kg", 1}.text()), R"(lag("weight, kg",1))");
  EXPECT_EQ((Piece{kLast, R"(5" \ (pipe))"}.text()), R"x(last("5\" \\ (pipe)"))x");
  EXPECT_EQ((Piece{kSum, " x"}.text()), R"(sum(" x"))");
}

TEST(Pieces, AnyNameSurvivesAList) {
  const std::string letters = "a1 ,\"\\()[]\n'\xc3";
  Random random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string name(1 + random.below(5), ' ');
    for (char& letter : name) letter = letters[random.below(letters.size())];
    const Piece lag{kLag, name, 1 + random.below(500)};
    const Piece sum{kSum, name};
    const std::string list = lag.text() + "," + sum.text();
    ASSERT_THAT(parse_pieces(list), ElementsAre(lag, sum)) << list;
  }
}

TEST(Pieces, BadTextIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> causes{
      {"mean(4)", "\"mean\" is no piece of the past. The pieces are cell, lag, first"},
      {"(4)", "is no piece"},
      {"first(4)x", "first(4)x must end at its closing bracket"},
      {"lag(4)", "lag(4) needs a variable and then the steps"},
      {"lag(4,1,2)", "needs a variable and then the steps"},
      {"lag(4,0)", "a whole number from 1"},
      {"lag(4,-1)", "a whole number from 1"},
      {"lag(4,1.5)", "a whole number from 1"},
      {"lag(4,99999999999999999999)", "a whole number from 1"},
      {"first()", "first() needs one variable"},
      {"sum(1,2)", "needs one variable, as in sum(4)"},
      {"lag(4,1", "do not match"},
      {"4),(5", "do not match"},
      {"last(\"cue)", "do not match"},
      {"last(\"cue\"s)", "must end at its closing quote"}};
  for (const auto& cause : causes)
    EXPECT_THAT([&] { return parse_pieces(cause.first); }, fails_with(cause.second)) << cause.first;
}

}  // namespace
}  // namespace peephole
