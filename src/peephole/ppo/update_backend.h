#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "peephole/nn/adam.h"
#include "peephole/policy/policy.h"
#include "peephole/ppo/loss.h"

namespace peephole {

/// The arithmetic of an update: advantages, minibatches, the loss, its gradient and Adam. The
/// Learner says what to do next, and only `approximate_kl` and `end_update` give anything back,
/// so a GPU can keep all the arrays and run ahead of the host.
class UpdateBackend {
 public:
  /// What it works on. All must outlive it.
  struct Context {
    Policy* policy;
    nn::Adam* optimizer;
    const PpoConfig* config;
    const Communicator* communicator;
  };

  struct Totals {
    /// The sum over this rank's minibatches.
    Losses losses;
    /// The mean over the steps.
    double gradient_norm = 0;
  };

  UpdateBackend() = default;
  UpdateBackend(const UpdateBackend&) = delete;
  UpdateBackend& operator=(const UpdateBackend&) = delete;
  virtual ~UpdateBackend() = default;

  /// For a rollout that an earlier policy played: gives it the present policy's values and
  /// log-probabilities, and as its importances the ratios to those that it had. So the clip keeps
  /// an update near where it starts, as in decoupled PPO (Hilton, Cobbe and Schulman, 2022). Only
  /// the host can.
  virtual void catch_up(Rollout& rollout);

  /// Returns the explained variance. A device takes its copy of the rollout here, and writes back
  /// the advantages and returns only for a Finder, which shows in `rollout.parameters`.
  virtual double estimate_advantages(Rollout& rollout) = 0;

  /// `rollout` must last until `end_update`. Of `objective`, the clip and the weights of the terms
  /// count; the rest depends on the minibatch.
  virtual void begin_update(const Rollout& rollout, const Objective& objective) = 0;
  /// `order` lists the sequences of one minibatch after another, and must last for the epoch.
  virtual void begin_epoch(std::span<const std::size_t> order) = 0;
  virtual void compute_gradient(std::size_t minibatch) = 0;
  /// This rank's part of it, in the last minibatch.
  [[nodiscard]] virtual double approximate_kl() = 0;
  /// Follows the sum of the ranks' gradients. One that is not finite never reaches the weights,
  /// and makes this or `end_update` throw.
  virtual void step(double learning_rate) = 0;
  virtual Totals end_update() = 0;

 protected:
  static void require_finite(double gradient_norm);
};

/// Makes the UpdateBackend of a network that is not `native()`.
using UpdateBackendFactory =
    std::function<std::unique_ptr<UpdateBackend>(const UpdateBackend::Context&)>;

}  // namespace peephole
