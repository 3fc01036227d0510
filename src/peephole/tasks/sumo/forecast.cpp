#include "peephole/tasks/sumo/forecast.h"

#include <algorithm>

namespace peephole::sumo {
namespace {

// SUMO's default car, in metres and seconds.
constexpr float kAcceleration = 2.6F;
constexpr float kBraking = 4.5F;
constexpr float kImperfection = 0.5F;
/// From front to front in a queue: a length of 5 and a gap of 2.5.
constexpr float kQueueSpacing = 7.5F;
/// How far short of the line a car stops.
constexpr float kStopMargin = 1;

/// Below the speed limit a car stands after two steps of braking, so only the first moves it.
float braking_distance(float speed) { return std::max(0.0F, speed - kBraking); }

/// The highest speed that can be held for a step and still leave room to stop within `gap`.
float stopping_speed(float gap) { return std::max(0.0F, std::min(gap, (gap + kBraking) / 2)); }

}  // namespace

Forecast::Forecast(const Road& road, const Loop& loop)
    : steps_(road.steps), loop_length_(static_cast<float>(loop.length())) {
  std::ranges::transform(road.cars, cars_.begin(), [](const Car& car) {
    return Mover{car.stage, static_cast<float>(car.place), static_cast<float>(car.speed),
                 static_cast<float>(car.trip - car.driven)};
  });
  std::ranges::transform(kApproachEdges, stop_lines_.begin(), [&](std::size_t edge) {
    return static_cast<float>(loop.end_of(lane_of(edge)));
  });
}

int Forecast::step(Signal signal, std::span<const float, kCars> dawdling) {
  // Every driver chooses a speed before any car moves.
  std::array<float, kCars> speeds{};
  for (std::size_t i = 0; i < kCars; ++i) {
    if (cars_[i].stage != Car::Stage::kDriving) continue;
    const float safe = safe_speed(cars_[i], signal);
    const float shortfall = kImperfection * std::min(safe, kAcceleration) * dawdling[i];
    speeds[i] = std::max(safe - shortfall, std::min(safe, cars_[i].speed - kBraking));
  }
  int waiting = 0;
  for (std::size_t i = 0; i < kCars; ++i) {
    Mover& car = cars_[i];
    if (car.stage != Car::Stage::kDriving) continue;
    car.speed = speeds[i];
    car.place += car.speed;
    if (car.place >= loop_length_) car.place -= loop_length_;
    car.remaining -= car.speed;
    if (car.remaining <= 0) car.stage = Car::Stage::kArrived;
    if (car.speed <= kWaitingSpeed) ++waiting;
  }
  ++steps_;
  for (std::size_t i = 0; i < std::min(steps_, kCars); ++i) {
    Mover& car = cars_[i];
    if (car.stage == Car::Stage::kYetToEnter && has_room(car)) car.stage = Car::Stage::kDriving;
  }
  return waiting;
}

float Forecast::ahead(float from, float to) const {
  return to - from + (to < from ? loop_length_ : 0);
}

float Forecast::safe_speed(const Mover& car, Signal signal) const {
  float room = loop_length_;
  for (const Mover& other : cars_) {
    if (&other == &car || other.stage != Car::Stage::kDriving) continue;
    const float gap = ahead(car.place, other.place) - kQueueSpacing;
    room = std::min(room, gap + braking_distance(other.speed));
  }
  for (const Approach approach : {Approach::kTop, Approach::kLeft}) {
    if (approach == signal.open && signal.yellow_steps == 0) continue;
    const float to_line = ahead(car.place, stop_lines_[static_cast<std::size_t>(approach)]);
    const float needed = braking_distance(car.speed);
    if (to_line >= needed) room = std::min(room, std::max(needed, to_line - kStopMargin));
  }
  return std::min(
      {car.speed + kAcceleration, static_cast<float>(kSpeedLimit), stopping_speed(room)});
}

bool Forecast::has_room(const Mover& entrant) const {
  return std::ranges::all_of(cars_, [&](const Mover& other) {
    return other.stage != Car::Stage::kDriving ||
           (ahead(entrant.place, other.place) >= kQueueSpacing &&
            ahead(other.place, entrant.place) >=
                kQueueSpacing + other.speed + braking_distance(other.speed));
  });
}

}  // namespace peephole::sumo
