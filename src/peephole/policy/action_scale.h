#pragma once

#include <vector>

#include "peephole/core/space.h"

namespace peephole {

/// Where the network's numbers lie in one element of a Box action: 0 at `centre`, and 1 a `unit`
/// above it.
struct ActionScale {
  /// A bound this large stands for none, as the largest float or 64-bit integer often does.
  static constexpr float kNoBound = 1e18F;

  float centre = 0;
  float unit = 1;
  /// Whether -1 and 1 are the bounds.
  bool bounded = false;
};

/// An element with two bounds is centred between them. One that lacks either has a unit of 1, and
/// is centred on 0. With `open_bounds`, that centre is moved inside the bounds, and a bound past
/// kNoBound counts as lacking.
[[nodiscard]] std::vector<ActionScale> action_scales(const Part& action, bool open_bounds);

}  // namespace peephole
