#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

namespace peephole::sumo {

/// A thread that keeps a stopped or hung child from blocking the end of this process. libtraci has
/// no time limit and cannot be interrupted, so the only way out of its call is to act on the child.
class Watchdog {
 public:
  explicit Watchdog(pid_t child);

  /// Runs `wait`, which waits for the child. After SIGINT, SIGTERM or SIGHUP, or if `ending`, a
  /// stopped child is continued. If it then gives no answer for 3 s, it is killed, and this throws
  /// Interrupted.
  void watch(const std::function<void()>& wait, bool ending);

 private:
  using Clock = std::chrono::steady_clock;

  void patrol(const std::stop_token& stop);

  pid_t child_;
  std::mutex mutex_;
  std::condition_variable_any ended_;
  /// Of the wait under way: when it began, and when it was found that the process wants to end.
  std::optional<Clock::time_point> began_, urged_;
  std::uint32_t signals_seen_ = 0;
  std::optional<Clock::time_point> signalled_;
  bool killed_ = false;
  std::jthread thread_;
};

}  // namespace peephole::sumo
