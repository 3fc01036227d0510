#include "peephole/ppo/loss.h"

#include <cmath>

namespace peephole {

void Losses::add(const Losses& other, double weight) {
  policy += weight * other.policy;
  value += weight * other.value;
  entropy += weight * other.entropy;
  approximate_kl += weight * other.approximate_kl;
  clip_fraction += weight * other.clip_fraction;
}

Losses Objective::evaluate(const Transitions& steps, const Distribution& distribution,
                           std::span<const float> values, Matrix<float> parameter_gradient,
                           std::span<float> value_gradient) const {
  // Far outside any clip, and small enough that the gradient's squared norm stays finite.
  constexpr float kMaxLogRatio = 20;
  Losses losses;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (steps.valid[row] == 0) {
      std::ranges::fill(parameter_gradient[row], 0.0F);
      value_gradient[row] = 0;
      continue;
    }
    const float log_ratio = std::clamp(
        distribution.log_probability(row, steps.choices[row]) - steps.log_probabilities[row],
        -kMaxLogRatio, kMaxLogRatio);
    const float ratio = std::exp(log_ratio);
    const float advantage =
        (steps.advantages[row] - advantage_mean) * advantage_scale * steps.importances[row];
    const float free = ratio * advantage;
    const float clipped = std::clamp(ratio, 1 - clip, 1 + clip) * advantage;
    const float error = values[row] - steps.returns[row];

    distribution.backward(row, steps.choices[row],
                          {free <= clipped ? -free * row_weight : 0, -entropy_weight * row_weight},
                          parameter_gradient[row]);
    value_gradient[row] = 2 * value_weight * error * row_weight;
    losses.add({.policy = -std::min(free, clipped),
                .value = error * error,
                .entropy = distribution.entropy(row),
                .approximate_kl = ratio - 1 - log_ratio,
                .clip_fraction = std::abs(ratio - 1) > clip ? 1.0 : 0.0},
               row_weight);
  }
  return losses;
}

}  // namespace peephole
