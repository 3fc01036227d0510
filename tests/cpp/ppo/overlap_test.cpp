#include "error_matchers.h"
#include "peephole/ppo/evaluation.h"
#include "quiz.h"
#include "training.h"

namespace peephole {
namespace {

constexpr std::uint64_t kLongRun = 1'000'000;

/// As a Python task is: stepped by one thread, and with no state to save.
struct UnsavedQuiz : QuizEnv {
  using QuizEnv::QuizEnv;
  void list_state() = delete;
};

Task unsaved(const Quiz& quiz) {
  return {.id = "quiz", .make = [quiz](const Settings&, std::size_t num_envs) {
            return make_vector_env(UnsavedQuiz(quiz), num_envs);
          }};
}

Task on_one_thread(const Script& script) {
  Task task = scripted(script);
  task.threaded = false;
  return task;
}

std::unique_ptr<Trainer> overlapped(const Task& task, Overrides overrides, int updates,
                                    std::size_t threads = 2) {
  overrides.emplace_back("ppo.overlap", true);
  auto trainer = trained(task, overrides, 0, threads);
  for (int update = 0; update < updates; ++update) trainer->iterate(0, kLongRun);
  return trainer;
}

TEST(Overlap, RepeatsBitForBitAndLearns) {
  const Task task = unsaved({.answer = lag_of(0), .length = 20});
  for (const std::size_t threads : {2, 3}) {
    const auto one = overlapped(task, {{"memory", "none"}, {"ppo.gamma", 0}}, 60, threads);
    EXPECT_EQ(
        one->policy().bytes(),
        overlapped(task, {{"memory", "none"}, {"ppo.gamma", 0}}, 60, threads)->policy().bytes());
    EXPECT_THAT(one->rollout().importances, testing::Contains(testing::Ne(1)));
    // Guessing earns 10 of 20.
    EXPECT_GT(one->progress().mean_return, 16);
  }
}

TEST(Overlap, APolicyThatHasNotMovedLearnsFromTheSameRollouts) {
  const Task task = unsaved({.answer = lag_of(2)});
  const Overrides frozen{{"memory", "full"}, {"ppo.learning_rate", 0}, {"net.normalize", false}};
  const auto plain = trained(task, frozen, 4, 2);
  const auto ahead = overlapped(task, frozen, 4);
  EXPECT_EQ(ahead->progress().mean_return, plain->progress().mean_return);
  EXPECT_THAT(ahead->rollout().importances, testing::Each(testing::FloatNear(1, 1e-5)));
  EXPECT_THAT(ahead->rollout().advantages,
              testing::Pointwise(testing::FloatNear(1e-4), plain->rollout().advantages));
}

TEST(Overlap, PlaysNoStepPastTheTotal) {
  std::uint64_t played = 0;
  const Task task = on_one_thread({.outcome = [&](int step, Action) {
    ++played;
    return Outcome{1, step == 5};
  }});
  const auto trainer = overlapped(task, {}, 0);
  std::vector<std::uint64_t> counts;
  while (trainer->progress().steps < 500) {
    trainer->iterate(0, 500);
    counts.push_back(played);
  }
  EXPECT_THAT(counts, testing::ElementsAre(128, 384, 512, 512));
}

TEST(Overlap, AFaultOfTheTaskComesAfterTheUpdateBesideIt) {
  int played = 0;
  const Task task = on_one_thread({.outcome = [&](int step, Action) {
    if (++played == 300) fail("the task broke");
    return Outcome{1, step == 5};
  }});
  const auto trainer = overlapped(task, {}, 2);
  const std::string weights = trainer->policy().bytes();
  EXPECT_THAT([&] { trainer->iterate(0, kLongRun); }, fails_with("the task broke"));
  EXPECT_EQ(trainer->policy().bytes(), weights);
  trainer->iterate(0, kLongRun);
  EXPECT_EQ(trainer->progress().steps, 384);
}

TEST(Overlap, APieceIsExactInTheRolloutThatWasPlayedBeforeItsAdmission) {
  constexpr std::size_t kLag = 7;
  const auto trainer = overlapped(unsaved({.answer = lag_of(kLag), .length = 100'000}),
                                  {{"memory", "found"},
                                   {"remember", Integers{}},
                                   {"net.narrow", 0},
                                   {"net.normalize", false},
                                   {"net.lags", 10},
                                   {"ppo.envs", 8},
                                   {"ppo.gamma", 0.5}},
                                  0);
  const auto& pieces = trainer->policy().slots().remembered();
  const auto wanted = [&] {
    return std::ranges::find_if(pieces, [](const auto& own) { return own.piece.lag == kLag; });
  };
  for (int update = 0; update < 200 && wanted() == pieces.end(); ++update)
    trainer->iterate(0, kLongRun);
  ASSERT_NE(wanted(), pieces.end());
  const std::size_t slot = wanted()->first_slot;
  for (int update = 0; update < 2; ++update) {
    const Rollout before = trainer->rollout();
    trainer->iterate(0, kLongRun);
    const Rollout& after = trainer->rollout();
    for (std::size_t row = 0; row < after.starts.size(); ++row) {
      const auto seen = row % after.horizon >= kLag
                            ? after.observations[row - kLag]
                            : before.observations[row + after.horizon - kLag];
      ASSERT_FLOAT_EQ(after.pieces[row][slot], seen[Quiz::kSignal]) << update << ", " << row;
    }
  }
}

TEST(Evaluation, StepsNoEnvThatHasPlayedItsShare) {
  int played = 0;
  const Task task = scripted({.outcome = [&](int step, Action) {
    ++played;
    return Outcome{1, step == 4};
  }});
  const auto trainer = trained(task, {}, 0);
  (void)evaluate(trainer->policy(), task.make(small_settings(task, {}), 3), {.episodes = 7});
  EXPECT_EQ(played, 7 * 4);
}

}  // namespace
}  // namespace peephole
