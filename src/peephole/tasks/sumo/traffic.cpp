#include "peephole/tasks/sumo/traffic.h"

#include "peephole/tasks/sumo/traffic_env.h"

namespace peephole {

Task traffic_task() {
  return {
      .id = "traffic",
      .summary = "Switch a signal in SUMO for cars that leave the view and come back",
      .parameters =
          {{.key = "task.view",
            .initial = "cells",
            .help =
                "Cells along the two roads, an image of the junction, or one of the whole network",
            .choices = {"cells", "image", "network"}},
           {.key = "task.pixels",
            .initial = std::int64_t{14},
            .help = "The side of the junction's image, as 14 or 84; the network's is twice that",
            .low = 14,
            .high = 448}},
      .make = [](const Settings& settings, std::size_t num_envs) {
        const std::string& view = settings.text("task.view");
        const std::size_t pixels = settings.size("task.pixels");
        std::optional<sumo::ImageView> image;
        if (view == "image") image = sumo::ImageView::of_junction(pixels);
        if (view == "network") image = sumo::ImageView::of_network(pixels);
        return std::make_unique<sumo::TrafficEnv>(num_envs, image);
      }};
}

}  // namespace peephole
