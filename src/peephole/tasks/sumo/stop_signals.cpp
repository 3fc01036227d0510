#include "peephole/tasks/sumo/stop_signals.h"

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace peephole::sumo {
namespace {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<std::uint32_t> signals_counted = 0;
std::mutex handlers_mutex;
std::size_t live_counters = 0;
/// The program's own, by signal number.
std::array<struct sigaction, SIGTERM + 1> own_handlers{};

void count_and_pass_on(int number, siginfo_t* details, void* context) {
  ++signals_counted;
  const struct sigaction& own = own_handlers[static_cast<std::size_t>(number)];
  if ((own.sa_flags & SA_SIGINFO) != 0) {
    own.sa_sigaction(number, details, context);
  } else {
    own.sa_handler(number);
  }
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(handlers_mutex);
  if (live_counters++ > 0) return;
  for (const int number : kStopSignals) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        action.sa_sigaction == count_and_pass_on)
      continue;
    own_handlers[static_cast<std::size_t>(number)] = action;
    action.sa_sigaction = count_and_pass_on;
    action.sa_flags |= SA_SIGINFO;
    ::sigaction(number, &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  const std::scoped_lock lock(handlers_mutex);
  if (--live_counters > 0) return;
  for (const int number : kStopSignals) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_sigaction == count_and_pass_on)
      ::sigaction(number, &own_handlers[static_cast<std::size_t>(number)], nullptr);
  }
}

std::uint32_t StopSignals::count() { return signals_counted; }

}  // namespace peephole::sumo
