#include <gmock/gmock.h>

#include "peephole/study/ablation.h"
#include "peephole/tasks/builtin.h"

namespace peephole::study {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// An untrained `found` policy on a T-maze, rewired to go up when its first slot is positive.
struct WiredMaze {
  WiredMaze(const std::string& remember, std::int64_t noise)
      : agent(task, {{"memory", "found"},
                     {"remember", remember},
                     {"task.length", 3},
                     {"task.noise", noise},
                     {"eval.episodes", 200},
                     {"threads", 1}}),
        policy(agent.policy()) {
    const std::span<float> weights = policy.weights().change();
    std::ranges::fill(weights, 0.0F);
    for (const nn::Layout::Entry& entry : policy.layout().entries()) {
      if (!entry.name.starts_with("policy") || !entry.name.ends_with("weight")) continue;
      const std::size_t place =
          entry.spare_rows > 0 ? (entry.slot.rows - entry.spare_rows) * entry.slot.columns : 1;
      entry.slot.values(weights)[place] = 1;
    }
  }
  [[nodiscard]] Ablation ablation() const { return ablate_each({policy, task, agent.settings()}); }

  Task task = find_task(builtin_tasks(), "tmaze");
  Agent agent;
  Policy policy;
};

auto costs_nothing(const std::string& name) {
  return testing::AllOf(Field(&Loss::name, name), Field(&Loss::loss, 0));
}

/// A fixed turn is right half the time, so the return falls from 1 to 0.
auto costs_the_maze(const std::string& name) {
  return testing::AllOf(Field(&Loss::name, name), Field(&Loss::loss, testing::DoubleNear(1, 0.25)),
                        testing::Property(&Loss::matters, true));
}

TEST(PieceAblation, OfAWideObservationTriesOnlyWhatIsRead) {
  const Ablation found = WiredMaze("first(cue),lag(7,2),sum(action),9", 10'000).ablation();
  EXPECT_EQ(found.mean_return, 1);
  EXPECT_THAT(found.pieces,
              ElementsAre(costs_the_maze("first(cue)"), costs_nothing("lag(noise_5,2)"),
                          costs_nothing("sum(action)"), costs_nothing("cell(noise_7)")));
  EXPECT_THAT(found.each,
              UnorderedElementsAre(costs_the_maze("cue"), costs_nothing("noise_5"),
                                   costs_nothing("noise_7"), costs_nothing("previous action")));
  EXPECT_THAT(found.everything, costs_the_maze("everything"));
  EXPECT_THAT(found.everything.inputs, ElementsAre(0, 7, 9));
}

TEST(PieceAblation, OfANarrowObservationTakesAnInputsPiecesWithIt) {
  const Ablation found = WiredMaze("first(cue),cue,last(cue)", 1).ablation();
  EXPECT_THAT(found.pieces, ElementsAre(costs_the_maze("first(cue)"), costs_nothing("cell(cue)"),
                                        costs_nothing("last(cue)")));
  EXPECT_THAT(found.each, UnorderedElementsAre(costs_the_maze("cue"), costs_nothing("junction"),
                                               costs_nothing("noise_0")));
}

TEST(PieceAblation, HasNothingToTryBeforeAnAdmission) {
  const Ablation found = WiredMaze("", 200).ablation();
  EXPECT_THAT(found.pieces, IsEmpty());
  EXPECT_THAT(found.each, IsEmpty());
  EXPECT_THAT(found.everything, costs_nothing("everything"));
}

TEST(Remembers, TellsOfEachReleaseAndAdmission) {
  const std::vector<RememberedPiece> pieces =
      WiredMaze("first(0),sum(action),lag(1,2)", 0).agent.remembers();
  const std::span all(pieces);
  EXPECT_THAT(describe_changes(all, all, 64), IsEmpty());
  EXPECT_THAT(
      describe_changes(all.first(2), all.last(2), 12'288),
      ElementsAre(
          "Step 12,288: no longer remembers first(cue), which the policy did not use.",
          "Step 12,288: now remembers lag(junction,2), the value of junction 2 steps ago."));
}

}  // namespace
}  // namespace peephole::study
