#include "peephole/tasks/sumo/cell_view.h"

#include <algorithm>

namespace peephole::sumo {
namespace {

// The cells are the middle column and the middle row of a square grid. In metres.
constexpr double kCellSize = 4;
constexpr double kWest = 8;
constexpr double kNorth = 68;
constexpr std::size_t kMiddle = kCellsOnRoad / 2;

bool in_grid(double cells) { return cells >= 0 && cells < kCellsOnRoad; }

}  // namespace

void draw_cells(const Road& road, std::span<float> cells) {
  std::ranges::fill(cells, 0.0F);
  for (const Car& car : road.cars) {
    const double down = (kNorth - car.position.y) / kCellSize;
    const double across = (car.position.x - kWest) / kCellSize;
    if (car.stage != Car::Stage::kDriving || !in_grid(down) || !in_grid(across)) continue;
    const auto row = static_cast<std::size_t>(down);
    const auto column = static_cast<std::size_t>(across);
    if (column == kMiddle) cells[row] = 1;
    if (row == kMiddle) cells[kCellsOnRoad + column] = 1;
  }
}

}  // namespace peephole::sumo
