#include "peephole/ppo/env_runner.h"

#include <cmath>
#include <vector>

#include "peephole/core/error.h"

namespace peephole {

EnvRunner::EnvRunner(const Policy& policy, std::unique_ptr<Env> env, std::size_t first)
    : spaces_(&policy.spaces()),
      env_(std::move(env)),
      first_(first),
      actor_(policy),
      batch_(env_->spaces(), num_envs()),
      state_(num_envs(), actor_.state_width()),
      randoms_(num_envs()),
      starts_(num_envs()),
      idle_(num_envs()),
      no_starts_(num_envs()),
      returns_(num_envs()),
      lengths_(num_envs()) {
  if (env_->spaces() != *spaces_) {
    fail(
        "the task's spaces or their bounds differ from the policy's. The task has {}, and the "
        "policy {}.",
        env_->spaces().describe(), spaces_->describe());
  }
}

void EnvRunner::restart(std::uint64_t seed) {
  std::vector<std::uint64_t> seeds;
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    randoms_[env_id] = Random(seed, first_ + env_id);
    seeds.push_back(randoms_[env_id].next());
  }
  std::ranges::fill(starts_, 1);
  std::ranges::fill(idle_, 0);
  std::ranges::fill(lengths_, 0);
  env_->reset(seeds, batch_);
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) check_next(env_id);
}

Actor::Decision EnvRunner::decide(bool sample) {
  const bool dummies = env_->resets_on_next_step();
  if (dummies) randoms_before_ = randoms_;
  const Actor::Decision decision =
      actor_.act_unchecked(step_input(), state_, sample ? randoms_ : std::span<Random>());
  // A dummy step spends no random numbers, so that every autoreset mode plays the same episodes.
  for (std::size_t env_id = 0; dummies && env_id < num_envs(); ++env_id) {
    if (idle(env_id)) randoms_[env_id] = randoms_before_[env_id];
  }
  return decision;
}

void EnvRunner::step(Matrix<const float> actions) {
  env_->step(actions, batch_);
  const double discount = env_->discount();
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    if (starts_[env_id] != 0) {
      returns_[env_id] = 0;
      lengths_[env_id] = 0;
    }
    if (idle(env_id)) {
      idle_[env_id] = batch_.terminated[env_id] = batch_.truncated[env_id] = 0;
      batch_.rewards[env_id] = 0;
      check_next(env_id);
      continue;
    }
    const float reward = batch_.rewards[env_id];
    returns_[env_id] += discount == 1 ? reward : reward * std::pow(discount, lengths_[env_id]);
    ++lengths_[env_id];
    if (!std::isfinite(reward)) {
      require_sound(env_id, std::isnan(reward) ? "the reward is NaN" : "the reward is infinite");
    }
    starts_[env_id] = batch_.ended(env_id) ? 1 : 0;
    if (batch_.ended(env_id)) {
      require_sound(env_id, spaces_->fault_in_observation(batch_.final_observations[env_id]));
      idle_[env_id] = env_->resets_on_next_step() ? 1 : 0;
    }
    if (idle(env_id)) std::ranges::fill(batch_.masks[env_id], 1);
    check_next(env_id);
  }
}

void EnvRunner::check_next(std::size_t env_id) const {
  require_sound(env_id, spaces_->fault_in_observation(batch_.observations[env_id]));
  require_sound(env_id, spaces_->fault_in_mask(batch_.masks[env_id]));
}

void EnvRunner::require_sound(std::size_t env_id, const std::string& fault) const {
  if (fault.empty()) return;
  fail("environment {}, step {} of its episode: {}", first_ + env_id,
       starts_[env_id] != 0 && !batch_.ended(env_id) ? 0 : lengths_[env_id], fault);
}

std::span<const float> EnvRunner::final_values() {
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    if (batch_.ended(env_id)) continue;
    std::ranges::copy(batch_.observations[env_id], batch_.final_observations[env_id].begin());
  }
  return actor_.values({batch_.final_observations, no_starts_, {}, batch_.rewards}, state_);
}

template <typename Self, typename Visit>
void EnvRunner::each_array(Self& self, const Visit& visit) {
  visit("episodes.observations", self.batch_.observations.values());
  visit("episodes.masks", self.batch_.masks.values());
  visit("episodes.rewards", std::span(self.batch_.rewards));
  visit("episodes.state", self.state_.values());
  visit("episodes.starts", std::span(self.starts_));
  visit("episodes.idle", std::span(self.idle_));
  visit("episodes.returns", std::span(self.returns_));
  visit("episodes.lengths", std::span(self.lengths_));
}

void EnvRunner::save(TensorFile& file) const {
  each_array(*this, [&](const std::string& name, auto values) { file.append(name, values); });
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    Random random = randoms_[env_id];
    const std::vector<std::uint64_t> words = env_->save(env_id);
    const std::uint64_t count = words.size();
    file.append("episodes.random", std::span(random.state()));
    file.append("episodes.task", std::span(words));
    file.append("episodes.task_sizes", std::span(&count, 1));
  }
}

void EnvRunner::restore(const TensorFile& file) {
  each_array(*this, [&](const std::string& name, auto values) {
    file.read_part(name, first_ * (values.size() / num_envs()), values);
  });
  std::vector<std::uint64_t> counts(first_ + num_envs());
  file.read_part("episodes.task_sizes", 0, std::span(counts));
  std::size_t offset = 0;
  for (const std::uint64_t count : std::span(counts).first(first_)) offset += count;
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    std::vector<std::uint64_t> words(std::min(counts[first_ + env_id], file.size("episodes.task")));
    file.read_part("episodes.task", offset, std::span(words));
    offset += words.size();
    env_->restore(env_id, words);
    const std::span random(randoms_[env_id].state());
    file.read_part("episodes.random", (first_ + env_id) * random.size(), random);
  }
  // The loop trusts its own state, so what comes from a file is checked here once.
  Table<float> trial = state_;
  actor_.act(step_input(), trial);
}

}  // namespace peephole
