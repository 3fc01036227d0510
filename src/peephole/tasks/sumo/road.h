#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "peephole/tasks/sumo/loop.h"

namespace peephole::sumo {

/// The figure of eight. Edge i leads from node i to the next; nodes 0 and 4 are the one crossing.
inline constexpr std::array<Point, 8> kNodes = {
    {{40, 40}, {40, 0}, {0, 0}, {0, 40}, {40, 40}, {100, 40}, {100, 100}, {40, 100}}};
inline constexpr std::size_t kEdges = kNodes.size();
/// In metres a second.
inline constexpr double kSpeedLimit = 8.3;
/// A car that is no faster than this is waiting, by SUMO's definition.
inline constexpr double kWaitingSpeed = 0.1;
inline constexpr std::size_t kCars = 6;
inline constexpr int kYellowSteps = 6;

/// In the road's Loop, each edge's lane is followed by the lane across the junction at its end.
constexpr std::size_t lane_of(std::size_t edge) { return 2 * edge; }

/// The two ways into the crossing, numbered as the actions are.
enum class Approach : std::uint8_t { kTop, kLeft };
/// By Approach, the edge that ends at its stop line.
inline constexpr std::array<std::size_t, 2> kApproachEdges = {7, 3};

struct Route {
  std::size_t first_edge;
  std::size_t edges;
};
/// From the top edge and from the left edge.
inline constexpr std::array<Route, 2> kRoutes = {{{6, 36}, {2, 44}}};

/// One approach has green or yellow, and the other has red.
struct Signal {
  Approach open = Approach::kTop;
  /// The steps for which it has shown yellow. 0 while it is green.
  int yellow_steps = 0;

  /// The signal in the next step. While it is yellow, `wanted` is ignored.
  [[nodiscard]] Signal next(Approach wanted) const {
    if (yellow_steps == kYellowSteps) return {.open = closed()};
    if (yellow_steps > 0 || wanted != open) return {open, yellow_steps + 1};
    return *this;
  }
  [[nodiscard]] Approach closed() const {
    return open == Approach::kTop ? Approach::kLeft : Approach::kTop;
  }
};

struct Car {
  enum class Stage : std::uint8_t { kYetToEnter, kDriving, kArrived };

  Stage stage = Stage::kYetToEnter;
  /// Into kRoutes.
  std::size_t route = 0;
  /// Of its front: the place on the Loop, and the same as a point. While it is yet to enter, the
  /// place is where it will.
  double place = 0;
  Point position;
  /// In metres: how far it has come, and how long its whole trip is.
  double driven = 0;
  double trip = 0;
  /// In metres a second, over the last step.
  double speed = 0;
  /// It stood still for the whole of the last step, as SUMO counts waiting time.
  bool waiting = false;
};

/// All that there is to see on one copy of the road. Every view is drawn from this.
struct Road {
  /// Car i is due at i seconds.
  std::array<Car, kCars> cars;
  Signal signal;
  /// Since the start of the episode.
  std::size_t steps = 0;
};

}  // namespace peephole::sumo
