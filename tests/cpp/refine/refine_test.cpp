#include "peephole/refine/refine.h"

#include "error_matchers.h"
#include "peephole/tasks/builtin.h"
#include "test_seed.h"

namespace peephole::refine {
namespace {

Result refined(const char* task, const Overrides& overrides,
               const Designer& designer = simulated_designer) {
  Overrides all{{"refine.search", "levels"},
                {"refine.final_episodes", 3},
                {"seed", static_cast<std::int64_t>(test_seed())}};
  all.insert(all.end(), overrides.begin(), overrides.end());
  return run(find_task(builtin_tasks(), task), all, designer);
}

TEST(Refine, TheMazeNeedsOneSplitOfTheCorridors) {
  const Result result = refined("cheese-maze", {});
  EXPECT_EQ(result.final_return, 13);
  ASSERT_EQ(result.splits.size(), 1);
  EXPECT_EQ(result.splits[0].observation, "walls = left+right");
  Random random;
  EXPECT_EQ(result.act(std::vector<double>{4, 1, 0}, random), 0);
  EXPECT_EQ(result.act(std::vector<double>{4, 1, 2}, random), 1);
}

TEST(Refine, EachEvaluatorAndSourceOfSplitsSolvesTheMazeAndNoSplittingDoesNot) {
  // At its default bonus, the paper's method finds no split from about one seed in 20.
  const std::vector<Overrides> methods = {
      {{"refine.method", "paper"}, {"refine.bonus", 5}},
      {{"refine.method", "paper"}, {"refine.bonus", 5}, {"refine.bootstrap", 0}},
      {{"refine.method", "paper"}, {"refine.bonus", 5}, {"refine.splits", "features"}},
      {{"refine.splits", "latent"}},
      {{"refine.evaluator", "history"}}};
  for (std::size_t method = 0; method < methods.size(); ++method) {
    EXPECT_EQ(refined("cheese-maze", methods[method]).final_return, 13) << method;
  }
  EXPECT_EQ(refined("cheese-maze", {{"refine.splits", "none"}}).final_return, -20);
}

TEST(Refine, APreviewLeavesTheRunAloneAndEndsWithTheAnswer) {
  Proposal first;
  const Result previewed = refined("cheese-maze", {}, [&](const Proposal& proposal) {
    const Preview preview = proposal.preview(proposal.suggestions[0]);
    if (first.episode == 0) {
      first = proposal;
      EXPECT_NEAR(preview.gain, proposal.gain, 0.01 * proposal.gain);
      EXPECT_EQ(preview.actions, proposal.actions);
    }
    for (const bool side : {false, true}) {
      EXPECT_FALSE(proposal.moments[side].empty());
      for (const Moment& moment : proposal.moments[side])
        EXPECT_EQ(proposal.suggestions[0](moment.steps.back().state), side);
    }
    return simulated_designer(proposal);
  });
  EXPECT_EQ(previewed.to_json(), refined("cheese-maze", {}).to_json());
  EXPECT_THROW(first.preview(first.suggestions[0]), Error);
}

TEST(Refine, AgreementIsTheShareOfEntropyRemoved) {
  EXPECT_EQ(agreement({{{5, 0}, {0, 9}}}), 1);
  EXPECT_NEAR(agreement({{{2, 4}, {1, 2}}}), 0, 1e-12);
  // One bit before, and H(1/4) = 0.8113 bits after.
  EXPECT_NEAR(agreement({{{3, 1}, {1, 3}}}), 0.1887, 1e-4);
}

TEST(Refine, TheCarAsksForItsVelocity) {
  const Result result = refined("mountain-car", {{"refine.every", 10}, {"refine.max_splits", 8}});
  EXPECT_GE(result.final_return, -130);
  EXPECT_THAT(result.splits, testing::Contains(testing::Field(&Split::question,
                                                              testing::StartsWith("velocity >"))));
}

TEST(Refine, LemmaB3ObservationsThatSufficeEndAsTheyBegan) {
  const Result result = refined("cheese-maze", {{"refine.start", "walls, row=1 and column=0"}});
  EXPECT_EQ(result.final_return, 13);
  EXPECT_THAT(result.splits, testing::IsEmpty());
}

TEST(Refine, ThreadsChangeNothing) {
  for (const char* splits : {"features", "latent"}) {
    const auto with = [&](int threads) {
      Result result = refined("mountain-car",
                              {{"episodes", 45}, {"refine.splits", splits}, {"threads", threads}});
      result.settings.clear();
      return result.to_json();
    };
    EXPECT_EQ(with(1), with(3));
  }
}

TEST(Refine, WhatWasDeclinedIsAskedAgainOnlyOnTwiceTheEvidence) {
  std::map<std::string, double> last;
  const Result result = refined("cheese-maze", {}, [&](const Proposal& proposal) {
    double visits = 0;
    for (const Example& example : proposal.examples)
      visits += example.visits[0] + example.visits[1];
    const std::string asked =
        proposal.observation + proposal.suggestions.at(0).text(proposal.features);
    EXPECT_GE(visits, 2 * std::exchange(last[asked], visits));
    return std::nullopt;
  });
  EXPECT_GT(result.proposals, last.size());
  EXPECT_THAT(result.splits, testing::IsEmpty());
}

TEST(Refine, RefusesWhatItCannotDo) {
  EXPECT_THAT([] { refined("pendulum-novel", {}); }, fails_with("needs Discrete actions"));
  EXPECT_THAT([] { refined("warehouse", {}); }, fails_with("up to 64, and this task has 97"));
  EXPECT_THAT([] { refined("cheese-maze", {{"refine.start", "wall"}}); },
              fails_with("refine.start: the task has no feature \"wall\""));
}

TEST(RefinementFile, OfFormat1ActsAsItDid) {
  const Result stored = Result::load(PEEPHOLE_STORED "/1/refinement.json");
  Random random;
  EXPECT_EQ(stored.act(std::vector<double>{4, 1, 0}, random), 0);
  EXPECT_EQ(stored.act(std::vector<double>{4, 1, 2}, random), 1);
  EXPECT_EQ(stored.final_return, 13);
  EXPECT_THAT([&] { (void)stored.act(std::vector<double>{9, 1, 2}, random); },
              fails_with("walls cannot be 9"));
}

TEST(RefinementFile, ReadsBackWholeAndRefusesDamage) {
  const std::string text = refined("mountain-car", {{"episodes", 45}}).to_json();
  EXPECT_EQ(Result::from_json(text, "f").to_json(), text);
  const auto reading = [&](const std::string& from, const std::string& to) {
    return [=] {
      Result::from_json(std::string(text).replace(text.find(from), from.size(), to), "f");
    };
  };
  EXPECT_THAT(reading("\"format\": 1", "\"format\": 3"), fails_with("f cannot be read", "Upgrade"));
  EXPECT_THAT(reading("\"features\":[0]", "\"features\":[2]"), fails_with("not listed"));
  EXPECT_THAT(reading("\"above\":", "\"above\":7"), fails_with("outside its feature"));
  EXPECT_THAT(reading("\"chances\":[", "\"chances\":[0,"),
              fails_with("a probability for each action"));
  EXPECT_THAT(reading("\"returns\"", "\"other\""), fails_with("'returns' not found"));
  EXPECT_THAT(reading("{", std::string(100'000, '[')), fails_with("nested too deeply"));
}

}  // namespace
}  // namespace peephole::refine
