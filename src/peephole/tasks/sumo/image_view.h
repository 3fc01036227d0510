#pragma once

#include <cstddef>
#include <span>

#include "peephole/tasks/sumo/road.h"

namespace peephole::sumo {

/// A square picture of the road, north up. It is 0 but for one pixel at the front of each car,
/// and one beside each stop line for its light.
struct ImageView {
  static constexpr float kCar = 255;
  static constexpr float kGreen = 192;
  static constexpr float kYellow = 128;
  static constexpr float kRed = 64;

  /// The 56 m around the signal, in `pixels` a side.
  static ImageView of_junction(std::size_t pixels) { return {{10, 68}, 56, pixels}; }
  /// All of the road, on the same grid as that.
  static ImageView of_network(std::size_t pixels) { return {{-6, 108}, 112, 2 * pixels}; }

  void draw(const Road& road, std::span<float> image) const;

  Point north_west;
  double metres;
  std::size_t side;
};

}  // namespace peephole::sumo
