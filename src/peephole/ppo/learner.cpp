#include "peephole/ppo/learner.h"

#include <array>
#include <numeric>

#include "peephole/ppo/host_update.h"

namespace peephole {

namespace {

Losses pooled(const Losses& own, const Communicator& communicator) {
  std::array sums{own.policy, own.value, own.entropy, own.approximate_kl, own.clip_fraction};
  communicator.all_reduce(std::span<double>(sums));
  return {sums[0], sums[1], sums[2], sums[3], sums[4]};
}

}  // namespace

Learner::Learner(Policy& policy, const PpoConfig& config, const Rollout& rollout,
                 std::size_t threads, const Communicator& communicator,
                 const UpdateBackendFactory& foreign)
    : policy_(&policy),
      communicator_(&communicator),
      config_(config),
      optimizer_(policy.layout().size(), std::min(threads, config.sequences_per_minibatch()),
                 config.adam_epsilon) {
  const std::size_t each = config.sequences_per_minibatch();
  const UpdateBackend::Context context{&policy, &optimizer_, &config_, &communicator};
  backend_ = foreign && !policy.config().native()
                 ? foreign(context)
                 : make_host_update(context, rollout, std::min(threads, each));
  order_.resize((config.sequences_per_rollout() + each - 1) / each * each);
}

Learner::~Learner() = default;

UpdateSummary Learner::update(const Rollout& rollout, double done, Random& random) {
  const std::size_t per_epoch = order_.size() / config_.sequences_per_minibatch();
  const double learning_rate = config_.learning_rate.at(done);
  backend_->begin_update(rollout, {.clip = static_cast<float>(config_.clip.at(done)),
                                   .value_weight = config_.value_weight,
                                   .entropy_weight = static_cast<float>(config_.entropy.at(done))});
  double minibatches = 0;
  bool moved_too_far = false;
  for (std::size_t epoch = 0; epoch < config_.epochs && !moved_too_far; ++epoch) {
    shuffle(random);
    backend_->begin_epoch(order_);
    for (std::size_t minibatch = 0; minibatch < per_epoch; ++minibatch) {
      if (communicator_->size() == 1 && !has_valid_steps(rollout, minibatch)) continue;
      backend_->compute_gradient(minibatch);
      ++minibatches;
      moved_too_far = exceeds_target_kl();
      if (moved_too_far) break;
      backend_->step(learning_rate);
    }
  }
  auto [losses, gradient_norm] = backend_->end_update();
  if (communicator_->size() > 1) {
    // Processors with different instruction sets round Adam's step differently.
    communicator_->broadcast(std::as_writable_bytes(policy_->weights().change()));
    losses = pooled(losses, *communicator_);
  }
  UpdateSummary summary{.gradient_norm = gradient_norm, .learning_rate = learning_rate};
  summary.losses.add(losses, 1 / std::max(minibatches, 1.0));
  return summary;
}

/// Minibatches keep one shape: a short last one is filled with sequences from the first.
void Learner::shuffle(Random& random) {
  const auto all = std::span(order_).first(config_.sequences_per_rollout());
  std::iota(all.begin(), all.end(), 0);
  random.shuffle(all);
  std::copy_n(all.begin(), order_.size() - all.size(), order_.begin() + std::ssize(all));
}

bool Learner::has_valid_steps(const Rollout& rollout, std::size_t minibatch) const {
  const std::size_t each = config_.sequences_per_minibatch();
  return std::ranges::any_of(
      std::span(order_).subspan(minibatch * each, each), [&](std::size_t sequence) {
        return std::ranges::any_of(
            std::span(rollout.valid).subspan(sequence * rollout.sequence, rollout.sequence),
            std::identity());
      });
}

bool Learner::exceeds_target_kl() {
  if (config_.target_kl <= 0) return false;
  double approximate_kl = backend_->approximate_kl();
  communicator_->all_reduce(std::span(&approximate_kl, 1));
  return approximate_kl > 1.5 * config_.target_kl;
}

}  // namespace peephole
