#include "peephole/tasks/builtin.h"

#include "peephole/tasks/cartpole.h"
#include "peephole/tasks/cheese_maze.h"
#include "peephole/tasks/dead_time.h"
#include "peephole/tasks/inventory.h"
#include "peephole/tasks/mountain_car.h"
#include "peephole/tasks/pendulum.h"
#include "peephole/tasks/tmaze.h"
#include "peephole/tasks/warehouse.h"

namespace peephole {

std::vector<Task> builtin_tasks() {
  return {warehouse_task(),   tmaze_task(),        cartpole_task(),  pendulum_task(),
          cheese_maze_task(), mountain_car_task(), dead_time_task(), inventory_task()};
}

}  // namespace peephole
