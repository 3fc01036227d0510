#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "peephole/refine/trees/tree.h"

namespace peephole::refine::trees {

/// A question in words, as cuts that must all hold: "a - lag(a,1) > 0.5", "b in {x, y}" or "row = 1
/// and column = 0". Throws if it is none.
[[nodiscard]] std::vector<Cut> parse_cuts(std::string_view text, const Vocabulary& vocabulary);
/// What `refine.start` fixes, with a leaf in each slot. Its cuts are numbered from 1.
[[nodiscard]] Tree parse_frame(std::string_view start, const Vocabulary& vocabulary);
/// `yes` where all of `cuts` hold, and otherwise `no`. The cuts take the numbers after
/// `last_fixed`.
[[nodiscard]] Tree fixed_split(std::span<const Cut> cuts, const Tree& no, Tree yes,
                               std::uint32_t& last_fixed);

}  // namespace peephole::refine::trees
