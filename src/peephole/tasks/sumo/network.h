#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "peephole/tasks/sumo/road.h"

namespace peephole::sumo {

/// The text of a SUMO network with `copies` unconnected copies of the road, made by netconvert.
/// Copy 0 lies at kNodes.
[[nodiscard]] std::string build_network(std::size_t copies);

/// SUMO's ids in that network.
[[nodiscard]] std::string signal_id(std::size_t copy);
[[nodiscard]] std::vector<std::string> edge_ids(std::size_t copy, Route route);
/// The lanes of copy 0, in the order of its Loop.
[[nodiscard]] std::vector<std::string> lane_ids();

/// A signal as SUMO spells it.
[[nodiscard]] std::string lights(Signal signal);

}  // namespace peephole::sumo
