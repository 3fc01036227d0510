#include "peephole/tasks/sumo/image_view.h"

#include <algorithm>

namespace peephole::sumo {
namespace {

/// By Approach: on the drivers' right, clear of both roads.
constexpr std::array<Point, 2> kLights = {{{32, 46}, {32, 34}}};

}  // namespace

void ImageView::draw(const Road& road, std::span<float> image) const {
  const auto size = static_cast<double>(side);
  const auto plot = [&](Point point, float shade) {
    const double down = (north_west.y - point.y) * size / metres;
    const double across = (point.x - north_west.x) * size / metres;
    if (std::min(down, across) < 0 || std::max(down, across) >= size) return;
    image[(static_cast<std::size_t>(down) * side) + static_cast<std::size_t>(across)] = shade;
  };
  std::ranges::fill(image, 0.0F);
  for (const Car& car : road.cars) {
    if (car.stage == Car::Stage::kDriving) plot(car.position, kCar);
  }
  const Signal& signal = road.signal;
  plot(kLights.at(static_cast<std::size_t>(signal.open)),
       signal.yellow_steps > 0 ? kYellow : kGreen);
  plot(kLights.at(static_cast<std::size_t>(signal.closed())), kRed);
}

}  // namespace peephole::sumo
