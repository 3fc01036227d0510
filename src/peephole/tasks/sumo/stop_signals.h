#pragma once

#include <cstdint>

namespace peephole::sumo {

/// While one lives, SIGINT, SIGTERM and SIGHUP are counted on their way to the program's handlers.
/// Those only note the signal for later, which never comes for a thread that waits on a hung child.
/// A signal that has no handler is left alone.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  /// How many have been counted in this process.
  [[nodiscard]] static std::uint32_t count();
};

}  // namespace peephole::sumo
