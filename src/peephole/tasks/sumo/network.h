#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "peephole/tasks/sumo/road.h"

namespace peephole::sumo {

/// The text of a SUMO network with `num_envs` unconnected copies of the road, made by netconvert.
/// Environment 0 lies at kNodes.
[[nodiscard]] std::string build_network(std::size_t num_envs);

/// SUMO's ids in that network.
[[nodiscard]] std::string signal_id(std::size_t env_id);
[[nodiscard]] std::vector<std::string> edge_ids(std::size_t env_id, Route route);
/// The lanes of environment 0, in the order of its Loop.
[[nodiscard]] std::vector<std::string> lane_ids();

/// A signal as SUMO spells it.
[[nodiscard]] std::string lights(Signal signal);

}  // namespace peephole::sumo
