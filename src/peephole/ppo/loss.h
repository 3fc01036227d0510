#pragma once

#include <span>

#include "peephole/policy/distribution.h"
#include "peephole/ppo/rollout.h"

namespace peephole {

/// The terms of the loss, and two measures of how far the policy has moved.
struct Losses {
  double policy = 0;
  double value = 0;
  double entropy = 0;
  double approximate_kl = 0;
  double clip_fraction = 0;

  void add(const Losses& other, double weight = 1);
};

/// PPO's loss: the clipped surrogate, plus `value_weight` times the value's squared error, less
/// `entropy_weight` times the entropy.
struct Objective {
  float clip = 0;
  float value_weight = 0;
  float entropy_weight = 0;
  /// Advantages are used as (advantage - mean) * scale.
  float advantage_mean = 0;
  float advantage_scale = 1;
  /// 1 over the real steps of the whole minibatch, of which a thread sees a part.
  float row_weight = 1;

  /// Returns these rows' part of the mean, and writes its gradients. `distribution` and `values`
  /// are the network's outputs for `steps`.
  Losses evaluate(const Transitions& steps, const Distribution& distribution,
                  std::span<const float> values, Matrix<float> parameter_gradient,
                  std::span<float> value_gradient) const;
};

}  // namespace peephole
