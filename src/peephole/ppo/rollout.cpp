#include "peephole/ppo/rollout.h"

namespace peephole {

Transitions::Transitions(const Spaces& spaces, std::size_t rows)
    : observations(rows, spaces.observation_width()),
      previous_actions(rows, spaces.action.width()),
      choices(rows, spaces.action.width()),
      masks(rows, spaces.mask_width()),
      starts(rows),
      real(rows),
      previous_rewards(rows),
      log_probabilities(rows),
      advantages(rows),
      returns(rows) {}

double Transitions::bytes_per_row(const Spaces& spaces) {
  constexpr std::size_t kScalars = 16;  // those of a Rollout and its records of episodes included
  const std::size_t floats = spaces.observation_width() + (2 * spaces.action.width()) + kScalars;
  return static_cast<double>((sizeof(float) * floats) + spaces.mask_width());
}

Rollout::Rollout(const Spaces& spaces, const PpoConfig& config, std::size_t state_width)
    : Transitions(spaces, config.envs * config.horizon),
      horizon(config.horizon),
      sequence(config.sequence),
      rewards(starts.size()),
      values(starts.size()),
      ends(starts.size()),
      bootstraps(starts.size()),
      states(config.sequences_per_rollout(), state_width) {}

Minibatch::Minibatch(const Spaces& spaces, const Rollout& rollout, std::size_t sequences)
    : Transitions(spaces, sequences * rollout.sequence),
      states(sequences, rollout.states.columns()) {}

void Minibatch::gather(const Rollout& rollout, std::span<const std::size_t> sequences) {
  for (std::size_t place = 0; place < sequences.size(); ++place) {
    std::ranges::copy(rollout.states[sequences[place]], states[place].begin());
    for (std::size_t step = 0; step < rollout.sequence; ++step) {
      const std::size_t from = (sequences[place] * rollout.sequence) + step;
      const std::size_t to = (step * sequences.size()) + place;
      std::ranges::copy(rollout.observations[from], observations[to].begin());
      std::ranges::copy(rollout.previous_actions[from], previous_actions[to].begin());
      std::ranges::copy(rollout.choices[from], choices[to].begin());
      std::ranges::copy(rollout.masks[from], masks[to].begin());
      starts[to] = rollout.starts[from];
      real[to] = rollout.real[from];
      previous_rewards[to] = rollout.previous_rewards[from];
      log_probabilities[to] = rollout.log_probabilities[from];
      advantages[to] = rollout.advantages[from];
      returns[to] = rollout.returns[from];
    }
  }
}

}  // namespace peephole
