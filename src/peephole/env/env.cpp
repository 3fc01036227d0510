#include "peephole/env/env.h"

#include "peephole/core/error.h"

namespace peephole {

Batch::Batch(const Spaces& spaces, std::size_t num_envs)
    : observations(num_envs, spaces.observation_width()),
      masks(num_envs, spaces.mask_width()),
      rewards(num_envs),
      terminated(num_envs),
      truncated(num_envs),
      lost_life(num_envs),
      final_observations(num_envs, spaces.observation_width()),
      retired(num_envs) {}

void Env::restore(std::size_t /*env_id*/, std::span<const std::uint64_t> /*state*/) {
  fail("this task cannot restore a saved state");
}

}  // namespace peephole
