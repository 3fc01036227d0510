#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace peephole::sumo {

/// In metres, x to the east and y to the north.
struct Point {
  double x = 0;
  double y = 0;
};

/// A lane as SUMO has it. Its length is rounded, and so differs a little from its shape's.
struct Lane {
  double length = 0;
  std::vector<Point> shape;
};

/// Lanes joined end to end in a ring. A place is a distance along it from the start of the first
/// lane, in metres. One number then locates a car, and it is the cheapest one to get from SUMO.
class Loop {
 public:
  Loop() = default;
  explicit Loop(std::span<const Lane> lanes);

  [[nodiscard]] double length() const { return lane_starts_.back(); }
  [[nodiscard]] double start_of(std::size_t lane) const { return lane_starts_.at(lane); }
  [[nodiscard]] double end_of(std::size_t lane) const { return lane_starts_.at(lane + 1); }
  /// `place` is from 0 to below `length()`.
  [[nodiscard]] Point point_at(double place) const;

 private:
  /// A straight piece of a lane.
  struct Segment {
    double place;
    Point start;
    /// The movement for one metre of place.
    Point direction;
  };

  /// The last entry is the end of the last lane.
  std::vector<double> lane_starts_{0};
  std::vector<Segment> segments_;
};

}  // namespace peephole::sumo
