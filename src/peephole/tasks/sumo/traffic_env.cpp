#include "peephole/tasks/sumo/traffic_env.h"

#include <algorithm>

#include "peephole/tasks/sumo/cell_view.h"

namespace peephole::sumo {
namespace {

constexpr std::size_t kStepLimit = 400;
constexpr double kWaitingCost = 0.1;

float reward(const Road& road) {
  const auto waiting = std::ranges::count_if(road.cars, &Car::waiting);
  return static_cast<float>(kWaitingCost * static_cast<double>(-waiting));
}

bool cleared(const Road& road) {
  return std::ranges::all_of(road.cars,
                             [](const Car& car) { return car.stage == Car::Stage::kArrived; });
}

}  // namespace

TrafficEnv::TrafficEnv(std::size_t num_envs, std::optional<ImageView> image)
    : image_(image),
      spaces_{{image ? Part::image({image->side, image->side, 1}) : Part::multi_binary(kCells)},
              Part::discrete(2)},
      roads_(num_envs),
      wanted_(num_envs) {}

void TrafficEnv::show(std::size_t env_id, std::span<float> observation) const {
  if (image_) {
    image_->draw(roads_[env_id], observation);
  } else {
    draw_cells(roads_[env_id], observation);
  }
}

Picture TrafficEnv::picture(std::size_t env_id) const {
  const ImageView network = ImageView::of_network(14);
  std::vector<float> shades(network.side * network.side);
  network.draw(roads_[env_id], shades);
  Picture picture{.height = network.side, .width = network.side};
  for (const float shade : shades)
    picture.pixels.emplace_back().fill(static_cast<std::uint8_t>(shade));
  // The cells reach a pixel or two past the junction's image.
  picture.seen = image_ ? Picture::Window{10, 4, 14, 14} : Picture::Window{10, 3, 16, 16};
  if (image_ && image_->metres == network.metres) picture.seen = {};
  return picture;
}

void TrafficEnv::reset(std::span<const std::uint64_t> seeds, Batch& batch) {
  roads_.reset(seeds);
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    show(env_id, batch.observations[env_id]);
  }
}

void TrafficEnv::step(Matrix<const float> actions, Batch& batch) {
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    wanted_[env_id] = actions[env_id][0] == 0 ? Approach::kTop : Approach::kLeft;
  }
  roads_.step(wanted_);
  for (std::size_t env_id = 0; env_id < num_envs(); ++env_id) {
    const Road& road = roads_[env_id];
    batch.rewards[env_id] = reward(road);
    batch.terminated[env_id] = cleared(road) ? 1 : 0;
    batch.truncated[env_id] = !cleared(road) && road.steps == kStepLimit ? 1 : 0;
    if (batch.ended(env_id)) {
      show(env_id, batch.final_observations[env_id]);
      roads_.restart(env_id);
    }
    show(env_id, batch.observations[env_id]);
  }
}

}  // namespace peephole::sumo
