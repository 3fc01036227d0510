#include "peephole/tasks/sumo/loop.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace peephole::sumo {
namespace {

double distance(Point from, Point to) { return std::hypot(to.x - from.x, to.y - from.y); }

}  // namespace

Loop::Loop(std::span<const Lane> lanes) {
  for (const auto& [lane_length, shape] : lanes) {
    double drawn = 0;
    for (std::size_t i = 1; i < shape.size(); ++i) drawn += distance(shape[i - 1], shape[i]);
    double place = length();
    for (std::size_t i = 1; i < shape.size(); ++i) {
      const Point from = shape[i - 1];
      const Point to = shape[i];
      const double share = distance(from, to) * lane_length / drawn;
      segments_.push_back({place, from, {(to.x - from.x) / share, (to.y - from.y) / share}});
      place += share;
    }
    lane_starts_.push_back(length() + lane_length);
  }
}

Point Loop::point_at(double place) const {
  const Segment& segment =
      *std::prev(std::ranges::upper_bound(segments_, place, {}, &Segment::place));
  const double along = place - segment.place;
  return {segment.start.x + (along * segment.direction.x),
          segment.start.y + (along * segment.direction.y)};
}

}  // namespace peephole::sumo
