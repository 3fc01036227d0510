#include "peephole/ppo/collector.h"

#include <tuple>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"

namespace peephole {
namespace {

/// One player's rows of one step of a rollout.
class Recorder {
 public:
  Recorder(Player& player, Rollout& rollout, std::size_t step)
      : player_(&player), rollout_(&rollout), step_(step) {}

  void situation() const {
    const Situation seen = player_->situation();
    for (std::size_t copy = 0; copy < player_->copies(); ++copy) {
      const std::size_t at = row(copy);
      const std::span<const float> state = player_->state()[copy];
      const std::size_t memory = rollout_->states.columns();
      if (step_ % rollout_->sequence == 0) {
        std::ranges::copy(state.first(memory), rollout_->states[at / rollout_->sequence].begin());
      }
      std::ranges::copy(state.last(rollout_->previous_actions.columns()),
                        rollout_->previous_actions[at].begin());

      std::ranges::copy(seen.masks[copy], rollout_->masks[at].begin());
      rollout_->starts[at] = seen.starts[copy];
      rollout_->previous_rewards[at] = seen.rewards[copy];
      rollout_->real[at] = player_->idle(copy) ? 0 : 1;
    }
  }

  void decision(const Actor::Decision& made) const {
    for (std::size_t copy = 0; copy < player_->copies(); ++copy) {
      // After the first step, all but the newest frame are there already.
      const std::size_t fresh = step_ == 0 ? made.pixels.columns() : rollout_->frames.columns();
      std::ranges::copy(made.pixels[copy].last(fresh),
                        rollout_->frames_to(row(copy)).last(fresh).begin());
      std::ranges::copy(made.observations[copy], rollout_->observations[row(copy)].begin());
      std::ranges::copy(made.choices[copy], rollout_->choices[row(copy)].begin());
      rollout_->log_probabilities[row(copy)] = made.log_probabilities[copy];
      rollout_->values[row(copy)] = made.values[copy];
    }
  }

  void outcome(Buffer<Episode>& ended) const {
    const Batch& batch = player_->batch();
    std::span<const float> final_values;
    for (std::size_t copy = 0; copy < player_->copies(); ++copy) {
      rollout_->rewards[row(copy)] = batch.rewards[copy];
      rollout_->ends[row(copy)] = batch.ended(copy) ? 1 : 0;
      rollout_->lost_life[row(copy)] = batch.lost_life[copy];
      rollout_->bootstraps[row(copy)] = 0;
      if (!batch.ended(copy)) continue;
      ended.push_back({step_, player_->first() + copy, player_->episode_return(copy),
                       player_->episode_length(copy)});
      if (batch.terminated[copy] != 0) continue;
      if (final_values.empty()) final_values = player_->final_values();
      rollout_->bootstraps[row(copy)] = final_values[copy];
    }
  }

  void horizon() const {
    const std::span<const float> values = player_->values();
    for (std::size_t copy = 0; copy < player_->copies(); ++copy) {
      if (rollout_->ends[row(copy)] == 0) rollout_->bootstraps[row(copy)] = values[copy];
    }
  }

 private:
  [[nodiscard]] std::size_t row(std::size_t copy) const {
    return ((player_->first() + copy) * rollout_->horizon) + step_;
  }

  Player* player_;
  Rollout* rollout_;
  std::size_t step_;
};

void play(Player& player, Rollout& rollout, Buffer<Episode>& ended, std::uint64_t steps_before) {
  ended.clear();
  for (std::size_t step = 0; step < rollout.horizon; ++step) {
    const Recorder record(player, rollout, step);
    try {
      record.situation();
      const Actor::Decision decision = player.decide(/*sample=*/true);
      record.decision(decision);
      player.step(decision.actions);
      record.outcome(ended);
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception& error) {
      const std::size_t envs = rollout.real.size() / rollout.horizon;
      fail("after {} steps of the run: {}", steps_before + (step * envs), error.what());
    }
  }
  Recorder(player, rollout, rollout.horizon - 1).horizon();
}

}  // namespace

Collector::Collector(const Policy& policy, std::vector<std::unique_ptr<Env>> envs)
    : ended_by_player_(envs.size()) {
  std::size_t first = 0;
  for (std::unique_ptr<Env>& env : envs) {
    players_.push_back(std::make_unique<Player>(policy, std::move(env), first));
    first += players_.back()->copies();
  }
}

void Collector::restart(std::uint64_t seed) {
  for (const auto& player : players_) player->restart(seed);
}

std::span<const Episode> Collector::fill(Rollout& rollout, std::uint64_t steps_before) {
  in_parallel(players_.size(), [&](std::size_t index) {
    play(*players_[index], rollout, ended_by_player_[index], steps_before);
  });
  ended_.clear();
  for (const auto& own : ended_by_player_) ended_.insert(ended_.end(), own.begin(), own.end());
  std::ranges::sort(ended_, {},
                    [](const Episode& episode) { return std::tie(episode.step, episode.env); });
  return ended_;
}

void Collector::save(TensorFile& file) const {
  for (const auto& player : players_) player->save(file);
}

void Collector::restore(const TensorFile& file) {
  for (const auto& player : players_) player->restore(file);
}

}  // namespace peephole
