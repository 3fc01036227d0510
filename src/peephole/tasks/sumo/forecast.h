#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "peephole/tasks/sumo/road.h"

namespace peephole::sumo {

/// A quick imitation of how SUMO drives default cars (the Krauss model), for looking ahead. The
/// task itself never uses it. It leaves out what rarely matters here, such as emergency braking.
class Forecast {
 public:
  Forecast(const Road& road, const Loop& loop);

  /// Advances one second under `signal`, and returns the number of waiting cars. `dawdling` has a
  /// number from 0 to 1 for each car: the share of the most that its driver may fall short.
  int step(Signal signal, std::span<const float, kCars> dawdling);

 private:
  /// In metres and seconds, as in Car.
  struct Mover {
    Car::Stage stage;
    float place;
    float speed;
    /// Of its trip.
    float remaining;
  };

  [[nodiscard]] float ahead(float from, float to) const;
  [[nodiscard]] float safe_speed(const Mover& car, Signal signal) const;
  [[nodiscard]] bool has_room(const Mover& entrant) const;

  std::array<Mover, kCars> cars_{};
  std::size_t steps_;
  float loop_length_;
  /// By Approach.
  std::array<float, 2> stop_lines_{};
};

}  // namespace peephole::sumo
