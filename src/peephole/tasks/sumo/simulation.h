#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "peephole/tasks/sumo/loop.h"

namespace peephole::sumo {

/// All that we ask of SUMO. Strings are SUMO's ids. Whatever SUMO throws becomes an Error.
class Simulation {
 public:
  Simulation() = default;
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  virtual ~Simulation() = default;

  /// Starts afresh at time 0. `options` are those of the `sumo` program.
  virtual void load(const std::vector<std::string>& options) = 0;
  [[nodiscard]] virtual Lane lane(const std::string& lane) = 0;
  virtual void add_route(const std::string& route, const std::vector<std::string>& edges) = 0;

  /// A default car, which enters its route from a standstill as soon as there is room.
  virtual void add_car(const std::string& car, const std::string& route) = 0;
  /// The id is not free again until after the next step, which may list it as arrived.
  virtual void remove_car(const std::string& car) = 0;
  /// `lights` has one letter for each way across: G, y or r. They stay until they are set again.
  virtual void set_signal(const std::string& signal, const std::string& lights) = 0;

  /// Advances one second. Returns the cars that have reached the end of their routes in it.
  virtual std::vector<std::string> step() = 0;
  /// The metres that a car has driven, or nothing while it has yet to enter.
  [[nodiscard]] virtual std::optional<double> odometer(const std::string& car) = 0;
};

/// SUMO in this process, through libsumo. That holds one simulation, so this gives null while an
/// earlier result is alive.
[[nodiscard]] std::unique_ptr<Simulation> simulate_in_process(
    const std::vector<std::string>& options);

/// A `sumo` child process, through libtraci. There may be any number, and each is slower.
[[nodiscard]] std::unique_ptr<Simulation> simulate_in_child(
    const std::vector<std::string>& options);

}  // namespace peephole::sumo
