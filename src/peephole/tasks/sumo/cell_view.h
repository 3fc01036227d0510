#pragma once

#include <cstddef>
#include <span>

#include "peephole/tasks/sumo/road.h"

namespace peephole::sumo {

inline constexpr std::size_t kCellsOnRoad = 15;
inline constexpr std::size_t kCells = 2 * kCellsOnRoad;

/// Writes 1 for each square of 4 m that holds the front of a car, and 0 for the others: first down
/// the vertical road from y = 68 to 8, then along the horizontal one from x = 8 to 68. Both orders
/// follow the traffic. Cells 7 and 22 are the same square, where the roads cross.
void draw_cells(const Road& road, std::span<float> cells);

}  // namespace peephole::sumo
