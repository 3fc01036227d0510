#include "peephole/core/communicator.h"

#include <gmock/gmock.h>

#include <barrier>
#include <thread>

#include "peephole/ppo/moments.h"
#include "peephole/ppo/trainer.h"
#include "peephole/tasks/builtin.h"
#include "scripted_task.h"

namespace peephole {
namespace {

struct Meeting {
  std::barrier<> barrier{2};
  std::array<const void*, 2> offered{};
  /// Each rank's first gradient, before the sum.
  std::array<std::vector<float>, 2> gradients;
};

/// Two threads. It broadcasts nothing, so their weights agree only if their steps did.
class Pair final : public Communicator {
 public:
  Pair(Meeting& meeting, std::size_t rank) : meeting_(&meeting), rank_(rank) {}
  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return 2; }
  void all_reduce(std::span<double> values) const override { add(values); }
  void all_reduce(std::span<float> values) const override {
    if (auto& first = meeting_->gradients[rank_]; first.empty())
      first.assign(values.begin(), values.end());
    add(values);
  }

 private:
  template <typename T>
  void add(std::span<T> values) const {
    const std::vector<T> own(values.begin(), values.end());
    meeting_->offered[rank_] = own.data();
    meeting_->barrier.arrive_and_wait();
    const auto* other = static_cast<const T*>(meeting_->offered[1 - rank_]);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += other[i];
    meeting_->barrier.arrive_and_wait();
  }

  Meeting* meeting_;
  std::size_t rank_;
};

std::array<std::unique_ptr<Trainer>, 2> train_together(Meeting& meeting, const Overrides& overrides,
                                                       int updates) {
  const Task task = find_task(builtin_tasks(), "cartpole-novel");
  std::array<std::unique_ptr<Trainer>, 2> trainers;
  const auto train = [&](std::size_t rank) {
    trainers[rank] =
        std::make_unique<Trainer>(task, small_settings(task, overrides), 1, 2,
                                  Runtime{.peers = std::make_shared<Pair>(meeting, rank)});
    for (int update = 0; update < updates; ++update) trainers[rank]->iterate(0);
  };
  std::thread other(train, 1);
  train(0);
  other.join();
  return trainers;
}

TEST(Communicator, KeepOnePolicyWhileTheyPlayDifferentEpisodes) {
  Meeting meeting;
  const auto [first, second] = train_together(meeting, {{"ppo.target_kl", 0.002}}, 4);
  EXPECT_TRUE(first->policy().bytes() == second->policy().bytes());
  EXPECT_NE(first->rollout().observations[0][0], second->rollout().observations[0][0]);
  EXPECT_EQ(first->progress().steps, 2 * 4 * 4 * 32);
  EXPECT_EQ(first->progress().mean_return, second->progress().mean_return);
}

TEST(Communicator, StepByTheMeanGradientAndPoolTheirStatistics) {
  Meeting meeting;
  const auto trainers = train_together(meeting, {{"ppo.epochs", 1}, {"ppo.minibatch", 128}}, 1);
  Moments positions;
  std::size_t episodes = 0;
  for (const auto& trainer : trainers) {
    const Rollout& rollout = trainer->rollout();
    for (std::size_t row = 0; row < 128; ++row) positions.add(rollout.observations[row][0]);
    episodes += static_cast<std::size_t>(std::ranges::count(rollout.ends, 1));
  }
  const Normalizer& normalizer = trainers[1]->policy().normalizer();
  EXPECT_NEAR(normalizer.means()[0], positions.mean(), 1e-7);
  EXPECT_NEAR(normalizer.scales()[0] * std::sqrt(positions.variance() * 255 / 256), 1, 1e-4);
  EXPECT_EQ(trainers[0]->progress().episodes, episodes);

  // The value's bias has the gradient mean(value - return), at a value weight of a half.
  const nn::Slot bias = trainers[0]->policy().layout().entries().back().slot;
  Moments errors;
  for (const auto& trainer : trainers) {
    for (const float advantage : trainer->rollout().advantages) errors.add(-advantage);
  }
  EXPECT_NEAR(meeting.gradients[0][bias.offset] + meeting.gradients[1][bias.offset], errors.mean(),
              1e-4);
}

}  // namespace
}  // namespace peephole
