#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/log/log.h"

namespace peephole {

/// What an agent would have seen in each row of a log. It follows from the row's state, except
/// that one observation may be divided by a label on each row.
struct View {
  /// Observations are numbered from 0.
  std::size_t count = 0;
  std::vector<std::uint32_t> of_state;
  /// Empty, or one for each row. Where it is 1, `divided` gives way to the last observation.
  std::span<const std::uint8_t> labels;
  std::uint32_t divided = 0;

  std::uint32_t operator()(const Log& log, std::size_t row) const {
    const std::uint32_t seen = of_state[log.state(row)];
    const bool moved = !labels.empty() && seen == divided && labels[row] != 0;
    return moved ? static_cast<std::uint32_t>(count - 1) : seen;
  }

  /// The same with one more observation. `sides` must outlive it.
  [[nodiscard]] View dividing(std::uint32_t observation,
                              std::span<const std::uint8_t> sides) const {
    return {count + 1, of_state, sides, observation};
  }
};

}  // namespace peephole
