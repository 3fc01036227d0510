#include "peephole/tasks/sumo/roads.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"
#include "peephole/tasks/sumo/network.h"

namespace peephole::sumo {
namespace {

constexpr std::size_t kIdSets = 2;
/// In metres along its first edge, where SUMO puts the front of a new car of 5 m.
constexpr double kEntry = 5.1;

std::string route_id(std::size_t env_id, std::size_t route) {
  return fmt::format("route{}.{}", env_id, route);
}

Car new_car(const Loop& loop, std::size_t route) {
  const auto [first_edge, edges] = kRoutes.at(route);
  const std::size_t last_edge = first_edge + edges - 1;
  const std::size_t laps = last_edge / kEdges;
  const double entry = loop.start_of(lane_of(first_edge)) + kEntry;
  const double exit =
      (static_cast<double>(laps) * loop.length()) + loop.end_of(lane_of(last_edge % kEdges));
  return {.route = route, .place = entry, .trip = exit - entry};
}

}  // namespace

Roads::Roads(std::size_t num_envs)
    : network_(build_network(num_envs)), simulation_(simulate_in_process(options(0))) {
  if (!simulation_) simulation_ = simulate_in_child(options(0));

  std::vector<Lane> lanes;
  for (const std::string& id : lane_ids()) lanes.push_back(simulation_->lane(id));
  loop_ = Loop(lanes);
  for (std::size_t route = 0; route < kRoutes.size(); ++route) {
    new_cars_.at(route) = new_car(loop_, route);
  }
  instances_.resize(num_envs);
  while (car_ids_.size() < num_envs * kIdSets * kCars) {
    car_ids_.push_back(std::to_string(car_ids_.size()));
  }
}

void Roads::reset(std::span<const std::uint64_t> seeds) {
  if (seeds.size() != size()) fail("reset got {} seeds for {} environments", seeds.size(), size());
  std::uint64_t joint_seed = 0;
  for (const std::uint64_t seed : seeds) joint_seed = Random(joint_seed, seed).next();
  // Loading is the only way that SUMO offers to seed its generators.
  simulation_->load(options(joint_seed));

  for (std::size_t env_id = 0; env_id < size(); ++env_id) {
    for (std::size_t route = 0; route < kRoutes.size(); ++route) {
      simulation_->add_route(route_id(env_id, route), edge_ids(env_id, kRoutes.at(route)));
    }
    instances_[env_id] = {.random = Random(seeds[env_id]), .signal_id = signal_id(env_id)};
    restart(env_id);
  }
}

void Roads::restart(std::size_t env_id) {
  Instance& own = instances_[env_id];
  for (std::size_t car = 0; car < std::min(own.road.steps, kCars); ++car) {
    if (own.road.cars[car].stage != Car::Stage::kArrived)
      simulation_->remove_car(car_id(env_id, car));
  }
  own.id_set = (own.id_set + 1) % kIdSets;
  own.road = {};
  for (Car& car : own.road.cars) car = new_cars_.at(own.random.below(kRoutes.size()));
}

void Roads::step(std::span<const Approach> wanted) {
  for (std::size_t env_id = 0; env_id < size(); ++env_id) prepare_step(env_id, wanted[env_id]);
  for (const std::string& id : simulation_->step()) note_arrival(id);
  for (std::size_t env_id = 0; env_id < size(); ++env_id) {
    Road& road = instances_[env_id].road;
    ++road.steps;
    for (std::size_t car = 0; car < std::min(road.steps, kCars); ++car) {
      if (road.cars[car].stage != Car::Stage::kArrived) follow(road.cars[car], car_id(env_id, car));
    }
  }
}

std::vector<std::string> Roads::options(std::uint64_t seed) const {
  return {"--net-file=" + network_.path().string(),
          fmt::format("--seed={}", seed >> 33U),  // SUMO takes a signed 32-bit number
          "--default.speeddev=0", "--time-to-teleport=-1",
          // These cars do not collide, and looking for collisions takes time.
          "--collision.action=none",
          // One generator for all lanes stays in the cache, and is quick to seed.
          "--thread-rngs=1",
          // With validation SUMO may fetch schemas from the network.
          "--xml-validation=never", "--xml-validation.net=never", "--xml-validation.routes=never",
          "--no-warnings", "--no-step-log", "--duration-log.disable"};
}

const std::string& Roads::car_id(std::size_t env_id, std::size_t car) const {
  return car_ids_[(((env_id * kIdSets) + instances_[env_id].id_set) * kCars) + car];
}

void Roads::prepare_step(std::size_t env_id, Approach wanted) {
  Instance& own = instances_[env_id];
  Road& road = own.road;
  road.signal = road.signal.next(wanted);
  if (const std::string next = lights(road.signal); next != own.lights) {
    simulation_->set_signal(own.signal_id, next);
    own.lights = next;
  }
  // A car is added in the step in which it is due, so nothing here reads SUMO's clock.
  if (road.steps < kCars) {
    simulation_->add_car(car_id(env_id, road.steps), route_id(env_id, road.cars[road.steps].route));
  }
}

void Roads::note_arrival(const std::string& id) {
  const std::size_t index = std::stoul(id);
  const std::size_t env_id = index / (kIdSets * kCars);
  if (id != car_id(env_id, index % kCars)) return;  // removed at the end of the last episode
  Car& car = instances_[env_id].road.cars[index % kCars];
  car.stage = Car::Stage::kArrived;
  car.waiting = false;
}

/// SUMO moves a car by its new speed times the step, so one reading gives both place and speed.
void Roads::follow(Car& car, const std::string& id) {
  const std::optional<double> driven = simulation_->odometer(id);
  if (!driven) return;
  car.speed = *driven - car.driven;
  car.waiting = car.stage == Car::Stage::kDriving && car.speed <= kWaitingSpeed;
  car.stage = Car::Stage::kDriving;
  car.driven = *driven;
  car.place = std::fmod(new_cars_[car.route].place + car.driven, loop_.length());
  car.position = loop_.point_at(car.place);
}

}  // namespace peephole::sumo
