#include <cmath>

#include "classic_tasks.h"
#include "error_matchers.h"
#include "peephole/refine/refine.h"
#include "peephole/tasks/builtin.h"
#include "test_seed.h"

namespace peephole::refine {
namespace {

using testing::HasSubstr;
using testing::Not;

Overrides seeded(Overrides overrides) {
  overrides.insert(overrides.begin(), {"seed", static_cast<std::int64_t>(test_seed())});
  return overrides;
}

Result grown(const Task& task, const Overrides& overrides = {},
             const Designer& designer = simulated_designer) {
  return run(task, seeded(overrides), designer);
}

Task builtin(const char* name) { return find_task(builtin_tasks(), name); }

/// A budget that is enough for one decision on four values.
Overrides brief(Overrides more = {}) {
  more.insert(more.end(), {{"refine.steps", 100'000}, {"refine.final_episodes", 2000}});
  return more;
}

Task threshold_task() {
  return task_of(Guess{[](auto values) { return values[2] > 0.37 ? 1 : 0; }});
}

TEST(Trees, ACutLiesWhereTheDataPutsIt) {
  const Result result = grown(threshold_task(), brief());
  ASSERT_EQ(result.rules.size(), 2);
  Random random;
  EXPECT_EQ(result.act(std::vector{0.5, 0.5, 0.35, 0.5}, random), 0);
  EXPECT_EQ(result.act(std::vector{0.5, 0.5, 0.39, 0.5}, random), 1);
}

TEST(Trees, ADifferenceOfTwoValuesIsOneQuestion) {
  const Guess guess{[](auto values) { return values[1] > values[3] ? 1 : 0; }};
  const Result result = grown(task_of(guess), brief());
  EXPECT_THAT(result.rule().text(), HasSubstr("x[1] - x[3]"));
  EXPECT_EQ(result.rules.size(), 2);
  EXPECT_GT(result.final_return, 0.98);
  const Result plain = grown(task_of(guess), {{"refine.sums", false}, {"episodes", 3000}});
  EXPECT_THAT(plain.rule().text(), Not(HasSubstr("] - x")));
}

TEST(Trees, NoiseIsSeldomSplit) {
  // One action pays 1 whatever the values are, and the noise is as large.
  const Task task = task_of(Guess{[](auto /*values*/) { return 1; }, 1.0});
  int split = 0;
  for (std::uint64_t own = 0; own < 5; ++own) {
    const auto seed = static_cast<std::int64_t>((5 * test_seed()) + own);
    const Overrides settings{{"seed", seed}, {"refine.steps", 20'000}};
    split += run(task, settings).rules.size() > 1 ? 1 : 0;
  }
  EXPECT_LE(split, 1);
}

TEST(Trees, AStateNumberIsALabel) {
  const Result result = grown(task_of(Cliff{}), {{"refine.steps", 200'000}});
  EXPECT_EQ(result.final_return, -13);
  EXPECT_EQ(result.rules.size(), 3);
  EXPECT_THAT(result.rule().text(), Not(HasSubstr(">")));
}

TEST(Trees, TheSlipperyLakeIsCrossedWithoutItsDie) {
  const Result result = grown(task_of(Lake{}), {{"refine.final_episodes", 4000}});
  EXPECT_GT(result.final_return, 0.69);
  EXPECT_LE(result.rules.size(), 8);
  EXPECT_THAT(result.rule().text(), Not(HasSubstr("x[2]")));
}

TEST(Trees, TheMazeTakesOneQuestionAndNoneOnceItIsSplit) {
  const Result result = grown(builtin("cheese-maze"));
  EXPECT_EQ(result.final_return, 13);
  EXPECT_EQ(result.proposals, 1);
  EXPECT_EQ(result.splits.at(0).observation, "walls = left+right");
  const Result split = grown(builtin("cheese-maze"), {{"refine.start", "walls, column = 0"}});
  EXPECT_EQ(split.final_return, 13);
  EXPECT_EQ(split.proposals, 0);
}

TEST(Trees, APieceOfThePastStandsInForWhatIsHidden) {
  const Result result = grown(builtin("tmaze"), {{"episodes", 3000}});
  EXPECT_THAT(result.rule().text(), HasSubstr("(cue)"));
  EXPECT_GT(result.final_return, 0.95);
  const Result blind = grown(builtin("tmaze"), {{"refine.past", false}, {"refine.steps", 100'000}});
  EXPECT_FALSE(blind.actor->reads_the_past());
}

TEST(Trees, MaxRulesBoundsEverySize) {
  // A chequerboard of four squares. Three rules get three of them right.
  const Guess guess{[](auto values) { return (values[0] > 0.5) != (values[1] > 0.5) ? 1 : 0; }};
  const Result result = grown(task_of(guess), brief({{"refine.max_rules", 3}}));
  EXPECT_LE(result.rules.size(), 3);
  for (const Size& size : result.sizes) EXPECT_LE(size.rule.nodes.size(), 5);
  EXPECT_GT(result.final_return, 0.6);
  EXPECT_THAT([] { grown(builtin("cheese-maze"), {{"refine.max_rules", 2}}); },
              fails_with("at most 2 are allowed"));
}

TEST(Trees, TheGivenEpisodesAreAllThatItLearnsFrom) {
  for (const int episodes : {1, 7, 300})
    EXPECT_EQ(grown(threshold_task(), {{"episodes", episodes}}).returns.size(), episodes);
}

TEST(Trees, ATeacherShowsWhatNoSingleCutPaysFor) {
  // A narrow band, in which one cut alone gains nothing.
  const auto right = [](std::span<const float> values) {
    return std::abs(values[0] - 0.5) < 0.1 && std::abs(values[3] - 0.5) < 0.25 ? 1 : 0;
  };
  const Guess guess{right};
  std::array<float, 2> logits{};
  const Teacher teacher{.spaces = guess.spaces(), .logits = [&](const Teacher::Step& step) {
                          logits = {0, right(step.observation) == 1 ? 3.0F : -3.0F};
                          return std::span<const float>(logits);
                        }};
  const Result result = run(task_of(guess), teacher, seeded(brief()));
  EXPECT_GT(result.final_return, 0.98);
  EXPECT_LE(result.rules.size(), 6);
  EXPECT_THAT([&] { (void)run(task_of(Cliff{}), teacher, {}); },
              fails_with("the teacher was trained on"));
}

TEST(Interview, ADeclinedValueStaysOutOfTheRules) {
  const Result result = grown(threshold_task(), brief(), [](const Proposal& proposal) {
    const bool wanted =
        proposal.suggestions[0].text(proposal.features).find("x[2]") == std::string::npos;
    return wanted ? simulated_designer(proposal) : std::nullopt;
  });
  EXPECT_THAT(result.rule().text(), Not(HasSubstr("x[2]")));
  EXPECT_NEAR(result.final_return, 0.63, 0.04);
}

TEST(Interview, TheDesignersOwnCutIsValuedAndKept) {
  std::size_t asked = 0;
  const auto designer = [&](const Proposal& proposal) -> std::optional<Question> {
    if (++asked > 1) {
      proposal.finish();
      return std::nullopt;
    }
    // The best single action earns 0.63, the true cut 1, and one at 0.5 earns 0.87.
    const Question own = proposal.parse("x[2] > 0.5");
    EXPECT_NEAR(proposal.gain, 0.37, 0.08);
    EXPECT_NEAR(proposal.preview(own).gain, 0.24, 0.1);
    EXPECT_THAT([&] { proposal.preview(proposal.parse("x[2] > 7")); }, fails_with("never true"));
    return own;
  };
  const Result result = grown(threshold_task(), brief(), designer);
  EXPECT_THAT(result.rule().text(), HasSubstr("0.5"));
  EXPECT_EQ(result.rules.size(), 2);
  EXPECT_NEAR(result.final_return, 0.87, 0.03);
}

TEST(Interview, APreviewLeavesTheRunAlone) {
  const auto previewing = [](const Proposal& proposal) {
    (void)proposal.preview(proposal.parse("x[0] > 0.5"));
    return simulated_designer(proposal);
  };
  EXPECT_EQ(grown(threshold_task(), brief(), previewing).to_json(),
            grown(threshold_task(), brief()).to_json());
}

TEST(RefinementFile, OfFormat2ActsAsItDidAndReadsBackWhole) {
  const Result stored = Result::load(PEEPHOLE_STORED "/2/refinement.json");
  EXPECT_EQ(Result::from_json(stored.to_json(), "f").to_json(), stored.to_json());
  EXPECT_THAT(play(stored, builtin("cartpole-novel"), {}, 3, 0).returns, testing::Each(500));
}

TEST(RefinementFile, OfFormat1BecomesARuleThatActsAlike) {
  const Result stored = Result::load(PEEPHOLE_STORED "/1/refinement.json");
  RuleActor actor(stored.rule(), stored.features, stored.actions, 0);
  Random random;
  std::size_t compared = 0;
  for (const Rule& rule : stored.rules) {
    for (const State& state : rule.states) {
      const std::vector<float> values(state.begin(), state.end());
      EXPECT_EQ(actor.act({values}),
                stored.act(std::vector<double>(state.begin(), state.end()), random));
      ++compared;
    }
  }
  EXPECT_GE(compared, 8);
}

}  // namespace
}  // namespace peephole::refine
