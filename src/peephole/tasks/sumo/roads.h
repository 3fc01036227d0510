#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/tasks/sumo/memory_file.h"
#include "peephole/tasks/sumo/road.h"
#include "peephole/tasks/sumo/simulation.h"

namespace peephole::sumo {

/// Copies of the road in one SUMO simulation, with a Road kept up to date for each. The simulation
/// runs in this process if libsumo is free, and in a child process if not.
class Roads {
 public:
  explicit Roads(std::size_t num_envs);

  [[nodiscard]] std::size_t size() const { return instances_.size(); }
  [[nodiscard]] const Road& operator[](std::size_t env_id) const { return instances_[env_id].road; }
  [[nodiscard]] const Loop& loop() const { return loop_; }

  /// Starts SUMO afresh, and an episode on every environment. An environment's routes come from its
  /// own seed. The drivers' dawdling comes from SUMO's generators, which all the seeds set
  /// together.
  void reset(std::span<const std::uint64_t> seeds);
  /// Starts the next episode on one environment.
  void restart(std::size_t env_id);
  /// Advances every environment by one second.
  void step(std::span<const Approach> wanted);

 private:
  struct Instance {
    Road road;
    Random random;
    std::string signal_id;
    /// What SUMO's signal shows.
    std::string lights;
    /// SUMO frees the id of a removed car a step late, so episodes take turns with two sets.
    std::size_t id_set = 0;
  };

  [[nodiscard]] std::vector<std::string> options(std::uint64_t seed) const;
  [[nodiscard]] const std::string& car_id(std::size_t env_id, std::size_t car) const;
  void prepare_step(std::size_t env_id, Approach wanted);
  void note_arrival(const std::string& id);
  void follow(Car& car, const std::string& id);

  MemoryFile network_;
  std::unique_ptr<Simulation> simulation_;
  Loop loop_;
  /// For each route, a car that is yet to enter it.
  std::array<Car, kRoutes.size()> new_cars_;
  std::vector<Instance> instances_;
  /// By environment, set and car. Each id is its index here, as text.
  std::vector<std::string> car_ids_;
};

}  // namespace peephole::sumo
