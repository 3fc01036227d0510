#pragma once

#include <cstddef>

#include "peephole/ppo/found/histories.h"

namespace peephole::found {

/// Tells whether a wide observation is of the kind that admitting values one by one suits: many
/// that vary, of which few matter.
class Breadth {
 public:
  /// `policy` and `histories` must outlive it.
  Breadth(const Policy& policy, const Histories& histories, std::size_t narrow)
      : policy_(&policy), histories_(&histories), narrow_(narrow) {}

  /// Whether few values at a time differ from their commonest, as in a one-hot code or on a board.
  /// Those bring little noise, and seldom help alone. The Histories must have begun `rollout`.
  [[nodiscard]] bool mostly_still(const Rollout& rollout) const;
  /// Whether so many present values were admitted that the others are likely to matter too.
  [[nodiscard]] bool many_matter() const;
  /// Whether the network reads nothing of the observation.
  [[nodiscard]] bool blind() const;

 private:
  const Policy* policy_;
  const Histories* histories_;
  std::size_t narrow_;
};

}  // namespace peephole::found
