#pragma once

#include <cstddef>

#include "peephole/tasks/sumo/road.h"

namespace peephole::sumo {

/// How hard the controller looks. Looking harder than the defaults gains nothing measurable.
struct Search {
  /// In steps.
  std::size_t horizon = 60;
  /// The plans kept for each state of the signal.
  std::size_t beam = 16;
};

/// The action of a scripted controller that sees every car, as a mark for learned agents to reach.
/// It runs a beam search over the signal's future on a Forecast, and takes the first action of the
/// plan with the least waiting. It cannot foresee SUMO's dawdling and is not proved optimal.
[[nodiscard]] Approach control(const Road& road, const Loop& loop, const Search& search = {});

}  // namespace peephole::sumo
