#pragma once

#include <cstddef>
#include <cstdint>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// Divides each observation by a two-state model that was fitted on the other half of the units. A
/// step is labelled from its past alone: labels with hindsight find something in pure noise.
[[nodiscard]] Variable latent_state(const Decisions& log, std::uint64_t seed);

}  // namespace peephole::audit
