#include "peephole/env/env.h"

#include "peephole/core/error.h"

namespace peephole {

Batch::Batch(const Spaces& spaces, std::size_t copies)
    : observations(copies, spaces.observation_width()),
      masks(copies, spaces.mask_width()),
      rewards(copies),
      terminated(copies),
      truncated(copies),
      lost_life(copies),
      final_observations(copies, spaces.observation_width()) {}

void Env::restore(std::size_t /*copy*/, std::span<const std::uint64_t> /*state*/) {
  fail("this task cannot restore a saved state");
}

}  // namespace peephole
