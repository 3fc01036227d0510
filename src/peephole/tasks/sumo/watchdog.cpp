#include "peephole/tasks/sumo/watchdog.h"

#include <csignal>
#include <exception>
#include <utility>

#include "peephole/core/error.h"
#include "peephole/tasks/sumo/stop_signals.h"

namespace peephole::sumo {
namespace {

constexpr std::chrono::milliseconds kBetweenPatrols(100);
constexpr std::chrono::seconds kLastChance(3);
/// A signal that came between two waits is not seen here, so no child stays stopped for longer.
constexpr std::chrono::seconds kLongestPause(10);

}  // namespace

Watchdog::Watchdog(pid_t child)
    : child_(child),
      signals_seen_(StopSignals::count()),
      thread_([this](const std::stop_token& stop) { patrol(stop); }) {}

void Watchdog::watch(const std::function<void()>& wait, bool ending) {
  const StopSignals counting;
  std::unique_lock lock(mutex_);
  began_ = Clock::now();
  urged_ = ending ? began_ : std::nullopt;
  lock.unlock();
  std::exception_ptr failure;
  try {
    wait();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  began_.reset();
  if (std::exchange(killed_, false)) throw Interrupted();
  if (failure) std::rethrow_exception(failure);
}

void Watchdog::patrol(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, stop, kBetweenPatrols, [&] { return stop.stop_requested(); })) {
    const Clock::time_point now = Clock::now();
    const std::uint32_t signals = StopSignals::count();
    // It may have come while another child was awaited, just before this one's turn.
    if (std::exchange(signals_seen_, signals) != signals) signalled_ = now;
    if (!began_ || killed_) continue;
    if (!urged_ && signalled_ && *signalled_ + kLastChance > *began_) urged_ = now;
    killed_ = urged_ && now > *urged_ + kLastChance;
    if (urged_ || now > *began_ + kLongestPause) ::kill(child_, killed_ ? SIGKILL : SIGCONT);
  }
}

}  // namespace peephole::sumo
