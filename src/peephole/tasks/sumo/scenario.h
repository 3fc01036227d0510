#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "peephole/core/temporary_folder.h"
#include "peephole/env/env.h"
#include "peephole/tasks/sumo/site.h"

namespace peephole::sumo {

/// A user's .sumocfg in a process of its own, played again and again.
class Scenario {
 public:
  struct Vehicle {
    std::string lane;
    double position = 0;
    double speed = 0;
    double allowed_speed = 0;
  };

  /// `number` tells its output files from those of the other environments.
  Scenario(std::filesystem::path configuration, std::size_t number);
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario() = default;

  [[nodiscard]] Child& child() { return child_; }

  /// Goes back to the start, watching `site`, which must outlive it. Returns SUMO's statistics of
  /// what had been played.
  Statistics restart(const Site& site, std::uint64_t seed);
  void show(const std::string& state);
  void run_until(double time);

  [[nodiscard]] double now() const { return now_; }
  /// Below 0 if the configuration names none.
  [[nodiscard]] double end() const { return end_; }
  /// Whether any car is on the road or still to come.
  [[nodiscard]] bool busy() const { return busy_; }
  /// Those in the site's circle, and how many more wait to enter on its edges.
  [[nodiscard]] const std::vector<Vehicle>& vehicles() const { return vehicles_; }
  [[nodiscard]] std::size_t waiting_to_enter() const { return waiting_; }

 private:
  [[nodiscard]] std::vector<std::string> options(std::uint64_t seed) const;
  [[nodiscard]] std::string statistics_name(std::size_t play) const;
  void look();

  std::filesystem::path configuration_;
  /// SUMO puts it before the name of every output, so that none of the user's is written over.
  std::string prefix_;
  /// For SUMO's statistics.
  TemporaryFolder scratch_;
  std::size_t plays_ = 0;
  Child child_;
  const Site* site_ = nullptr;
  double now_ = 0;
  double end_ = -1;
  bool busy_ = true;
  std::vector<Vehicle> vehicles_;
  std::size_t waiting_ = 0;
};

/// From SUMO's --statistic-output: the seconds lost on the road and before it, for each trip that
/// was due. A car that never got in counts with its wait so far.
[[nodiscard]] Statistics trip_statistics(std::string_view xml);

}  // namespace peephole::sumo
