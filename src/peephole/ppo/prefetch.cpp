#include "peephole/ppo/prefetch.h"

#include <utility>

namespace peephole {

Prefetch::Prefetch(const Policy& policy, Rollout blank)
    : policy_(&policy), acting_(policy), rollout_(std::move(blank)) {}

void Prefetch::follow() {
  acting_.weights() = policy_->weights();
  acting_.normalizer() = policy_->normalizer();
  acting_.slots() = policy_->slots();
}

bool Prefetch::fill(Collector& collector, std::uint64_t steps_before, bool restarts,
                    std::uint64_t seed) {
  try {
    restarted_ = restarts;
    if (restarts) collector.restart(seed);
    const std::span<const Episode> ended = collector.fill(rollout_, steps_before);
    episodes_.assign(ended.begin(), ended.end());
    ready_ = true;
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  return ready_;
}

void Prefetch::rethrow() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Prefetch::take(Rollout& rollout, std::vector<Episode>& episodes) {
  std::swap(rollout, rollout_);
  std::swap(episodes, episodes_);
  ready_ = false;
}

}  // namespace peephole
