#include "peephole/ppo/update_backend.h"

#include <cmath>

#include "peephole/core/error.h"

namespace peephole {

void UpdateBackend::catch_up(Rollout& /*rollout*/) { fail("ppo.overlap needs device=cpu"); }

void UpdateBackend::require_finite(double gradient_norm) {
  if (std::isfinite(gradient_norm)) return;
  fail(
      "training diverged: the gradient is not finite. Lower ppo.learning_rate, or turn on "
      "net.normalize and ppo.normalize_rewards if observations or rewards are huge.");
}

}  // namespace peephole
