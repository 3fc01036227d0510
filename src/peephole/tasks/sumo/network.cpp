#include "peephole/tasks/sumo/network.h"

#include <fmt/core.h>

#include "peephole/core/files.h"
#include "peephole/tasks/sumo/memory_file.h"
#include "peephole/tasks/sumo/program.h"

namespace peephole::sumo {
namespace {

/// In metres, from one copy to the next on its east.
constexpr double kSpacing = 200;
constexpr std::size_t kLargestNetwork = 1 << 30;

bool is_crossing(std::size_t node) { return node % (kEdges / 2) == 0; }

std::string node_id(std::size_t copy, std::size_t node) {
  return is_crossing(node) ? signal_id(copy) : fmt::format("corner{}.{}", copy, node);
}

std::string edge_id(std::size_t copy, std::size_t edge) {
  return fmt::format("edge{}.{}", copy, edge % kEdges);
}

/// An XML file in which `element(copy, index)` is written for each index of kNodes in each copy.
template <typename Element>
MemoryFile listing(std::string_view root, std::size_t copies, const Element& element) {
  std::string elements;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    for (std::size_t index = 0; index < kEdges; ++index) elements += element(copy, index);
  }
  return MemoryFile(fmt::format("<{0}>{1}</{0}>", root, elements));
}

std::string node_element(std::size_t copy, std::size_t node) {
  if (node > 0 && is_crossing(node)) return {};
  return fmt::format(R"(<node id="{}" x="{}" y="{}" type="{}"/>)", node_id(copy, node),
                     kNodes.at(node).x + (kSpacing * static_cast<double>(copy)), kNodes.at(node).y,
                     is_crossing(node) ? "traffic_light" : "priority");
}

std::string edge_element(std::size_t copy, std::size_t edge) {
  return fmt::format(R"(<edge id="{}" from="{}" to="{}" numLanes="1" speed="{}"/>)",
                     edge_id(copy, edge), node_id(copy, edge), node_id(copy, edge + 1),
                     kSpeedLimit);
}

/// Naming each edge's one successor keeps netconvert from adding turns at the crossing.
std::string connection_element(std::size_t copy, std::size_t edge) {
  return fmt::format(R"(<connection from="{}" to="{}"/>)", edge_id(copy, edge),
                     edge_id(copy, edge + 1));
}

}  // namespace

std::string build_network(std::size_t copies) {
  const MemoryFile nodes = listing("nodes", copies, node_element);
  const MemoryFile edges = listing("edges", copies, edge_element);
  const MemoryFile connections = listing("connections", copies, connection_element);
  const MemoryFile network;
  Program({"netconvert", "--node-files", nodes.path(), "--edge-files", edges.path(),
           "--connection-files", connections.path(), "--output-file", network.path(),
           "--junctions.limit-turn-speed=-1", "--offset.disable-normalization",
           "--xml-validation=never"})
      .finish();
  return read_file(network.path(), kLargestNetwork);
}

std::string signal_id(std::size_t copy) { return fmt::format("signal{}", copy); }

std::vector<std::string> edge_ids(std::size_t copy, Route route) {
  std::vector<std::string> ids(route.edges);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = edge_id(copy, route.first_edge + i);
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
