#pragma once

#include <cstdint>
#include <exception>
#include <vector>

#include "peephole/ppo/collector.h"

namespace peephole {

/// The next rollout, played by a copy of the policy while the policy itself learns from the last.
class Prefetch {
 public:
  /// `policy` must outlive it.
  Prefetch(const Policy& policy, Rollout blank);

  /// What the Collector acts with.
  [[nodiscard]] const Policy& acting() const { return acting_; }
  /// Makes that the same as the policy.
  void follow();

  [[nodiscard]] Rollout& rollout() { return rollout_; }
  /// What the task throws is kept for `rethrow`, as the update beside it must be finished first.
  /// Returns whether the rollout is whole.
  bool fill(Collector& collector, std::uint64_t steps_before, bool restarts, std::uint64_t seed);
  void rethrow();

  [[nodiscard]] bool ready() const { return ready_; }
  /// Whether that rollout began with new episodes.
  [[nodiscard]] bool restarted() const { return restarted_; }
  /// Exchanges it for one that is spent, and gives the episodes that ended in it.
  void take(Rollout& rollout, std::vector<Episode>& episodes);
  void drop() { ready_ = false; }

 private:
  const Policy* policy_;
  Policy acting_;
  Rollout rollout_;
  std::vector<Episode> episodes_;
  bool ready_ = false;
  bool restarted_ = false;
  std::exception_ptr failure_;
};

}  // namespace peephole
