#include "peephole/tasks/sumo/network.h"

#include <fmt/format.h>

#include "peephole/core/files.h"
#include "peephole/tasks/sumo/memory_file.h"
#include "peephole/tasks/sumo/program.h"

namespace peephole::sumo {
namespace {

/// In metres, from one environment to the next on its east.
constexpr double kSpacing = 200;
constexpr std::size_t kMaxNetwork = 1 << 30;

bool is_crossing(std::size_t node) { return node % (kEdges / 2) == 0; }

std::string node_id(std::size_t env_id, std::size_t node) {
  return is_crossing(node) ? signal_id(env_id) : fmt::format("corner{}.{}", env_id, node);
}

std::string edge_id(std::size_t env_id, std::size_t edge) {
  return fmt::format("edge{}.{}", env_id, edge % kEdges);
}

/// An XML file in which `element(env_id, index)` is written for each index of kNodes in each
/// environment.
template <typename Element>
MemoryFile listing(std::string_view root, std::size_t num_envs, const Element& element) {
  std::string elements;
  for (std::size_t env_id = 0; env_id < num_envs; ++env_id) {
    for (std::size_t index = 0; index < kEdges; ++index) elements += element(env_id, index);
  }
  return MemoryFile(fmt::format("<{0}>{1}</{0}>", root, elements));
}

std::string node_element(std::size_t env_id, std::size_t node) {
  if (node > 0 && is_crossing(node)) return {};
  return fmt::format(R"(<node id="{}" x="{}" y="{}" type="{}"/>)", node_id(env_id, node),
                     kNodes.at(node).x + (kSpacing * static_cast<double>(env_id)),
                     kNodes.at(node).y, is_crossing(node) ? "traffic_light" : "priority");
}

std::string edge_element(std::size_t env_id, std::size_t edge) {
  return fmt::format(R"(<edge id="{}" from="{}" to="{}" numLanes="1" speed="{}"/>)",
                     edge_id(env_id, edge), node_id(env_id, edge), node_id(env_id, edge + 1),
                     kSpeedLimit);
}

/// Naming each edge's one successor keeps netconvert from adding turns at the crossing.
std::string connection_element(std::size_t env_id, std::size_t edge) {
  return fmt::format(R"(<connection from="{}" to="{}"/>)", edge_id(env_id, edge),
                     edge_id(env_id, edge + 1));
}

}  // namespace

std::string build_network(std::size_t num_envs) {
  const MemoryFile nodes = listing("nodes", num_envs, node_element);
  const MemoryFile edges = listing("edges", num_envs, edge_element);
  const MemoryFile connections = listing("connections", num_envs, connection_element);
  const MemoryFile network;
  Program({"netconvert", "--node-files", nodes.path(), "--edge-files", edges.path(),
           "--connection-files", connections.path(), "--output-file", network.path(),
           "--junctions.limit-turn-speed=-1", "--offset.disable-normalization",
           "--xml-validation=never"})
      .finish();
  return read_file(network.path(), kMaxNetwork);
}

std::string signal_id(std::size_t env_id) { return fmt::format("signal{}", env_id); }

std::vector<std::string> edge_ids(std::size_t env_id, Route route) {
  std::vector<std::string> ids(route.edges);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = edge_id(env_id, route.first_edge + i);
  return ids;
}

// netconvert numbers the ways across a junction clockwise from the north: the top, then the left.

std::vector<std::string> lane_ids() {
  std::vector<std::string> ids;
  for (std::size_t edge = 0; edge < kEdges; ++edge) {
    ids.push_back(edge_id(0, edge) + "_0");
    ids.push_back(fmt::format(":{}_{}_0", node_id(0, edge + 1), edge == kApproachEdges[1] ? 1 : 0));
  }
  return ids;
}

std::string lights(Signal signal) {
  std::string letters = "rr";
  letters[static_cast<std::size_t>(signal.open)] = signal.yellow_steps > 0 ? 'y' : 'G';
  return letters;
}

}  // namespace peephole::sumo
