#include "peephole/policy/actor.h"

#include <cmath>

#include "peephole/core/error.h"

namespace peephole {
namespace {

template <typename T>
void require_shape(std::string_view name, Matrix<T> matrix, std::size_t rows, std::size_t columns) {
  if (matrix.rows() != rows || matrix.columns() != columns) {
    fail("{} has the shape ({}, {}) where ({}, {}) is needed", name, matrix.rows(),
         matrix.columns(), rows, columns);
  }
}

void require_count(std::string_view name, std::size_t count, std::size_t rows) {
  if (count != rows) fail("there are {} {} for {} observations", count, name, rows);
}

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

bool within(const Part& part, std::span<const float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] < part.low[i] || values[i] > part.high[i]) return false;
  }
  return true;
}

}  // namespace

Actor::Actor(const Policy& policy)
    : policy_(&policy),
      frames_(policy.spaces(), policy.config()),
      engine_(policy.engine(Engine::Purpose::kActing)),
      distribution_(make_distribution(policy.spaces().action)) {}

void Actor::check(const Situation& situation, Matrix<const float> state,
                  std::size_t randoms) const {
  const Spaces& spaces = policy_->spaces();
  const NetworkConfig& config = policy_->config();
  const std::size_t rows = situation.observations.rows();
  if (rows == 0) fail("there is no observation to act on");
  require_shape("the observation", situation.observations, rows, spaces.observation_width());
  require_shape("the state", state, rows, state_width());
  require_count("episode starts", situation.starts.size(), rows);
  if (randoms > 0) require_count("generators", randoms, rows);
  if (config.remember_reward)
    require_count("rewards (this policy remembers them)", situation.rewards.size(), rows);
  if (!situation.masks.empty()) {
    if (spaces.action.kind == Part::Kind::kBox)
      fail("action masks need discrete actions, not a Box");
    require_shape("the action mask", situation.masks, rows, distribution_->parameter_width());
  }
  for (std::size_t row = 0; row < rows; ++row) {
    std::string fault = spaces.fault_in_observation(situation.observations[row]);
    if (fault.empty() && !situation.masks.empty())
      fault = spaces.fault_in_mask(situation.masks[row]);
    if (!fault.empty()) fail("environment {}: {}", row, fault);
    if (situation.starts[row] != 0) continue;
    if (config.remember_reward && !std::isfinite(situation.rewards[row])) {
      fail("environment {}: the reward is {}", row, situation.rewards[row]);
    }
    const std::span<const float> last_action = state[row].last(spaces.action.width());
    const std::span<const float> history =
        state[row].subspan(engine_->state_width(), frames_.history_width());
    if (!all_finite(state[row]) ||
        !std::ranges::all_of(history, [](float pixel) { return pixel >= 0 && pixel <= 255; }) ||
        (config.remember_action && !within(spaces.action, last_action))) {
      fail(
          "environment {}: the state is not one that this policy gave. Mark the first step of an "
          "episode as a start.",
          row);
    }
  }
}

Engine::Outputs Actor::forward(const Situation& situation, Matrix<float> state) {
  const std::size_t memory = engine_->state_width();
  const std::size_t history = frames_.history_width();
  frames_.take(situation.observations, situation.starts, state.slice_columns(memory, history),
               policy_->blank());
  const Inputs inputs{frames_.values(), situation.starts,
                      state.slice_columns(memory + history, policy_->spaces().action.width()),
                      situation.rewards, frames_.pixels()};
  return engine_->forward(policy_->weights(), policy_->normalizer(), inputs,
                          state.slice_columns(0, memory));
}

Actor::Decision Actor::act(const Situation& situation, Matrix<float> state,
                           std::span<Random> randoms) {
  check(situation, state, randoms.size());
  return act_unchecked(situation, state, randoms);
}

Actor::Decision Actor::act_unchecked(const Situation& situation, Matrix<float> state,
                                     std::span<Random> randoms) {
  const std::size_t rows = state.rows();
  const std::size_t width = policy_->spaces().action.width();
  const Engine::Outputs outputs = forward(situation, state);
  if (!all_finite(outputs.parameters.values())) {
    fail(
        "the network's output is not finite. Lower ppo.learning_rate, or set net.normalize=true "
        "if the observations are huge.");
  }
  distribution_->set(outputs.parameters, situation.masks);
  choices_.reshape(rows, width);
  actions_.reshape(rows, width);
  log_probabilities_.resize(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    distribution_->choose(row, randoms.empty() ? nullptr : &randoms[row], choices_[row]);
    distribution_->to_action(choices_[row], actions_[row]);
    log_probabilities_[row] = distribution_->log_probability(row, choices_[row]);
  }
  copy_rows(actions_, state.slice_columns(state.columns() - width, width));
  return {actions_,           choices_,         log_probabilities_, outputs.values,
          outputs.parameters, frames_.values(), frames_.pixels(),   outputs.insides};
}

std::span<const float> Actor::values(const Situation& situation, Matrix<const float> state) {
  return forward(situation, without_gaps(state, spare_state_)).values;
}

}  // namespace peephole
