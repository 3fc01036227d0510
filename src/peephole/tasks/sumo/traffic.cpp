#include "peephole/tasks/sumo/traffic.h"

#include "peephole/tasks/sumo/traffic_env.h"

namespace peephole {

Task traffic_task() {
  return {.id = "traffic",
          .summary = "Switch a signal in SUMO for cars that leave the view and come back",
          .make = [](const Settings& /*settings*/, std::size_t copies) {
            return std::make_unique<sumo::TrafficEnv>(copies);
          }};
}

}  // namespace peephole
