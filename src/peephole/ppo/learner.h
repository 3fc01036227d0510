#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "peephole/nn/adam.h"
#include "peephole/policy/policy.h"
#include "peephole/ppo/loss.h"

namespace peephole {

/// Means over the minibatches of an update.
struct UpdateSummary {
  Losses losses;
  double gradient_norm = 0;
  double learning_rate = 0;
};

/// PPO's epochs over a rollout. Each thread takes its own sequences of each minibatch through
/// its own Backend. With several ranks, each has a rollout of its own, and every step follows the
/// mean of their gradients.
class Learner {
 public:
  /// `policy` and `communicator` must outlive it.
  Learner(Policy& policy, const PpoConfig& config, const Rollout& rollout, std::size_t threads,
          const Communicator& communicator = Communicator::alone());
  ~Learner();

  /// `done` is the part of the run that is over, for the schedules. Throws if a gradient is not
  /// finite, before it reaches the weights.
  UpdateSummary update(const Rollout& rollout, double done, Random& random);

  [[nodiscard]] nn::Adam& optimizer() { return optimizer_; }
  [[nodiscard]] const nn::Adam& optimizer() const { return optimizer_; }

 private:
  struct Worker;

  void shuffle(Random& random);
  [[nodiscard]] Objective objective_for(const Rollout& rollout,
                                        std::span<const std::size_t> sequences, double done) const;
  Losses compute_gradients(const Rollout& rollout, std::span<const std::size_t> sequences,
                           const Objective& objective);

  Policy* policy_;
  const Communicator* communicator_;
  PpoConfig config_;
  std::vector<std::unique_ptr<Worker>> workers_;
  nn::Adam optimizer_;
  std::vector<std::size_t> order_;
};

}  // namespace peephole
