#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "peephole/log/series.h"

namespace peephole::audit {

/// Whether it has more than `most` different numbers in these rows, not all whole.
[[nodiscard]] bool looks_like_a_dose(const Series& action, std::span<const std::uint32_t> rows,
                                     std::size_t most);

/// A dose or a price as names such as "5 to 7.5", in their order, each for about as many of `rows`.
/// Other rows are missing. Throws if the rows cannot support that many levels.
[[nodiscard]] Series dose_levels(const Series& action, std::span<const std::uint32_t> rows,
                                 std::size_t levels);

}  // namespace peephole::audit
