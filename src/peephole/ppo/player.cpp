#include "peephole/ppo/player.h"

#include <cmath>
#include <vector>

#include "peephole/core/error.h"

namespace peephole {

Player::Player(const Policy& policy, std::unique_ptr<Env> env, std::size_t first)
    : spaces_(&policy.spaces()),
      env_(std::move(env)),
      first_(first),
      actor_(policy),
      batch_(env_->spaces(), copies()),
      state_(copies(), actor_.state_width()),
      randoms_(copies()),
      starts_(copies()),
      idle_(copies()),
      no_starts_(copies()),
      returns_(copies()),
      lengths_(copies()) {
  if (env_->spaces() != *spaces_) {
    fail(
        "the task's spaces or their bounds differ from the policy's. The task has {}, and the "
        "policy {}.",
        env_->spaces().describe(), spaces_->describe());
  }
}

void Player::restart(std::uint64_t seed) {
  std::vector<std::uint64_t> seeds;
  for (std::size_t copy = 0; copy < copies(); ++copy) {
    randoms_[copy] = Random(seed, first_ + copy);
    seeds.push_back(randoms_[copy].next());
  }
  std::ranges::fill(starts_, 1);
  std::ranges::fill(idle_, 0);
  std::ranges::fill(lengths_, 0);
  env_->reset(seeds, batch_);
  for (std::size_t copy = 0; copy < copies(); ++copy) check_next(copy);
}

Actor::Decision Player::decide(bool sample) {
  const bool dummies = env_->resets_on_next_step();
  if (dummies) randoms_before_ = randoms_;
  const Actor::Decision decision =
      actor_.act_unchecked(situation(), state_, sample ? randoms_ : std::span<Random>());
  // A dummy step spends no random numbers, so that every autoreset mode plays the same episodes.
  for (std::size_t copy = 0; dummies && copy < copies(); ++copy) {
    if (idle(copy)) randoms_[copy] = randoms_before_[copy];
  }
  return decision;
}

void Player::step(Matrix<const float> actions) {
  env_->step(actions, batch_);
  const double discount = env_->discount();
  for (std::size_t copy = 0; copy < copies(); ++copy) {
    if (starts_[copy] != 0) {
      returns_[copy] = 0;
      lengths_[copy] = 0;
    }
    if (idle(copy)) {
      idle_[copy] = batch_.terminated[copy] = batch_.truncated[copy] = 0;
      batch_.rewards[copy] = 0;
      check_next(copy);
      continue;
    }
    const float reward = batch_.rewards[copy];
    returns_[copy] += discount == 1 ? reward : reward * std::pow(discount, lengths_[copy]);
    ++lengths_[copy];
    if (!std::isfinite(reward)) {
      require_sound(copy, std::isnan(reward) ? "the reward is NaN" : "the reward is infinite");
    }
    starts_[copy] = batch_.ended(copy) ? 1 : 0;
    if (batch_.ended(copy)) {
      require_sound(copy, spaces_->fault_in_observation(batch_.final_observations[copy]));
      idle_[copy] = env_->resets_on_next_step() ? 1 : 0;
    }
    if (idle(copy)) std::ranges::fill(batch_.masks[copy], 1);
    check_next(copy);
  }
}

void Player::check_next(std::size_t copy) const {
  require_sound(copy, spaces_->fault_in_observation(batch_.observations[copy]));
  require_sound(copy, spaces_->fault_in_mask(batch_.masks[copy]));
}

void Player::require_sound(std::size_t copy, const std::string& fault) const {
  if (fault.empty()) return;
  fail("environment {}, step {} of its episode: {}", first_ + copy,
       starts_[copy] != 0 && !batch_.ended(copy) ? 0 : lengths_[copy], fault);
}

std::span<const float> Player::final_values() {
  for (std::size_t copy = 0; copy < copies(); ++copy) {
    if (batch_.ended(copy)) continue;
    std::ranges::copy(batch_.observations[copy], batch_.final_observations[copy].begin());
  }
  return actor_.values({batch_.final_observations, no_starts_, {}, batch_.rewards}, state_);
}

template <typename Self, typename Visit>
void Player::each_array(Self& self, const Visit& visit) {
  visit("episodes.observations", self.batch_.observations.values());
  visit("episodes.masks", self.batch_.masks.values());
  visit("episodes.rewards", std::span(self.batch_.rewards));
  visit("episodes.state", self.state_.values());
  visit("episodes.starts", std::span(self.starts_));
  visit("episodes.idle", std::span(self.idle_));
  visit("episodes.returns", std::span(self.returns_));
  visit("episodes.lengths", std::span(self.lengths_));
}

void Player::save(TensorFile& file) const {
  each_array(*this, [&](const std::string& name, auto values) { file.append(name, values); });
  for (std::size_t copy = 0; copy < copies(); ++copy) {
    Random random = randoms_[copy];
    const std::vector<std::uint64_t> words = env_->save(copy);
    const std::uint64_t count = words.size();
    file.append("episodes.random", std::span(random.state()));
    file.append("episodes.task", std::span(words));
    file.append("episodes.task_sizes", std::span(&count, 1));
  }
}

void Player::restore(const TensorFile& file) {
  each_array(*this, [&](const std::string& name, auto values) {
    file.read_part(name, first_ * (values.size() / copies()), values);
  });
  std::vector<std::uint64_t> counts(first_ + copies());
  file.read_part("episodes.task_sizes", 0, std::span(counts));
  std::size_t offset = 0;
  for (const std::uint64_t count : std::span(counts).first(first_)) offset += count;
  for (std::size_t copy = 0; copy < copies(); ++copy) {
    std::vector<std::uint64_t> words(std::min(counts[first_ + copy], file.size("episodes.task")));
    file.read_part("episodes.task", offset, std::span(words));
    offset += words.size();
    env_->restore(copy, words);
    const std::span random(randoms_[copy].state());
    file.read_part("episodes.random", (first_ + copy) * random.size(), random);
  }
  // The loop trusts its own state, so what comes from a file is checked here once.
  Table<float> trial = state_;
  actor_.act(situation(), trial);
}

}  // namespace peephole
