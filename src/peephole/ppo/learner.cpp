#include "peephole/ppo/learner.h"

#include <array>
#include <cmath>
#include <numeric>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"
#include "peephole/ppo/moments.h"

namespace peephole {

namespace {

Losses pooled(const Losses& own, const Communicator& communicator) {
  std::array sums{own.policy, own.value, own.entropy, own.approximate_kl, own.clip_fraction};
  communicator.all_reduce(std::span<double>(sums));
  return {sums[0], sums[1], sums[2], sums[3], sums[4]};
}

}  // namespace

struct alignas(64) Learner::Worker {
  Worker(const Policy& policy, const Rollout& rollout, Share own)
      : share(own),
        backend(policy.backend(Backend::Purpose::kLearning)),
        distribution(make_distribution(policy.spaces().action)),
        batch(policy.spaces(), rollout, own.count),
        parameter_gradient(batch.starts.size(), distribution->parameter_width()),
        value_gradient(batch.starts.size()) {}

  Share share;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Distribution> distribution;
  Minibatch batch;
  Table<float> parameter_gradient;
  Buffer<float> value_gradient;
  Losses losses;
};

Learner::Learner(Policy& policy, const PpoConfig& config, const Rollout& rollout,
                 std::size_t threads, const Communicator& communicator)
    : policy_(&policy),
      communicator_(&communicator),
      config_(config),
      workers_(std::min(threads, config.sequences_per_minibatch())),
      optimizer_(policy.layout().size(), workers_.size(), config.adam_epsilon) {
  const std::size_t each = config.sequences_per_minibatch();
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    workers_[index] =
        std::make_unique<Worker>(policy, rollout, share_of(each, index, workers_.size()));
  }
  order_.resize((config.sequences_per_rollout() + each - 1) / each * each);
}

Learner::~Learner() = default;

UpdateSummary Learner::update(const Rollout& rollout, double done, Random& random) {
  const std::size_t each = config_.sequences_per_minibatch();
  const double learning_rate = config_.learning_rate.at(done);
  Losses losses;
  Moments norms;
  double minibatches = 0;
  bool moved_too_far = false;
  for (std::size_t epoch = 0; epoch < config_.epochs && !moved_too_far; ++epoch) {
    shuffle(random);
    for (std::size_t first = 0; first < order_.size(); first += each) {
      const auto sequences = std::span(order_).subspan(first, each);
      const Objective objective = objective_for(rollout, sequences, done);
      if (objective.row_weight == 0 && communicator_->size() == 1) continue;
      Losses latest = compute_gradients(rollout, sequences, objective);
      losses.add(latest);
      ++minibatches;
      if (config_.target_kl > 0) communicator_->all_reduce(std::span(&latest.approximate_kl, 1));
      moved_too_far = config_.target_kl > 0 && latest.approximate_kl > 1.5 * config_.target_kl;
      if (moved_too_far) break;

      optimizer_.pool(*communicator_);
      const double norm =
          optimizer_.step(policy_->weights(), learning_rate, config_.max_gradient_norm);
      if (!std::isfinite(norm)) {
        fail(
            "training diverged: the gradient is not finite. Lower ppo.learning_rate, or turn on "
            "net.normalize and ppo.normalize_rewards if observations or rewards are huge.");
      }
      norms.add(norm);
    }
  }
  if (communicator_->size() > 1) {
    // Processors with different instruction sets round Adam's step differently.
    communicator_->broadcast(std::as_writable_bytes(policy_->weights().change()));
    losses = pooled(losses, *communicator_);
  }
  UpdateSummary summary{.gradient_norm = norms.mean(), .learning_rate = learning_rate};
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

Objective Learner::objective_for(const Rollout& rollout, std::span<const std::size_t> sequences,
                                 double done) const {
  Moments advantages;
  for (const std::size_t sequence : sequences) {
    for (std::size_t row = sequence * rollout.sequence; row < (sequence + 1) * rollout.sequence;
         ++row) {
      if (rollout.valid[row] != 0) advantages.add(rollout.advantages[row]);
    }
  }
  Objective objective{
      .clip = static_cast<float>(config_.clip.at(done)),
      .value_weight = config_.value_weight,
      .entropy_weight = static_cast<float>(config_.entropy.at(done)),
      .row_weight = advantages.count() > 0
                        ? static_cast<float>(
                              1 / (advantages.count() * static_cast<double>(communicator_->size())))
                        : 0};
  if (config_.normalize_advantages && advantages.count() > 1) {
    objective.advantage_mean = static_cast<float>(advantages.mean());
    objective.advantage_scale = static_cast<float>(1 / (std::sqrt(advantages.variance()) + 1e-8));
  }
  return objective;
}

Losses Learner::compute_gradients(const Rollout& rollout, std::span<const std::size_t> sequences,
                                  const Objective& objective) {
  const Policy& policy = *policy_;
  in_parallel(workers_.size(), [&](std::size_t index) {
    Worker& worker = *workers_[index];
    worker.batch.gather(rollout, sequences.subspan(worker.share.first, worker.share.count));
    const Backend::Outputs outputs = worker.backend->forward(
        policy.weights(), policy.normalizer(), worker.batch.inputs(), worker.batch.states);
    worker.distribution->set(outputs.parameters, worker.batch.masks);
    worker.losses = objective.evaluate(worker.batch, *worker.distribution, outputs.values,
                                       worker.parameter_gradient, worker.value_gradient);
    worker.backend->backward(policy.weights(), worker.parameter_gradient, worker.value_gradient,
                             optimizer_.gradient(index));
  });
  Losses losses;
  for (const auto& worker : workers_) losses.add(worker->losses);
  return losses;
}

}  // namespace peephole
