#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "peephole/core/space.h"

namespace peephole {

/// An action mask that is a part of the observation, as in PettingZoo, RLlib and Tianshou.
class ObservedMask {
 public:
  /// The first part named `action_mask` or `action_masks`, or `mask` beside `obs`, that has a flag
  /// for each value of a discrete action.
  [[nodiscard]] static std::optional<ObservedMask> find(const Spaces& spaces);

  /// Its number among the observation's parts.
  [[nodiscard]] std::size_t part() const { return part_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  /// An action element with no legal value, as in a last or a blank observation, is left free.
  void read(const Part& action, std::span<const float> observation,
            std::span<std::uint8_t> mask) const;

 private:
  ObservedMask(std::size_t part, std::size_t first, std::size_t width)
      : part_(part), first_(first), width_(width) {}

  std::size_t part_, first_, width_;
};

}  // namespace peephole
