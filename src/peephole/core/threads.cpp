// Our own pool, because OpenMP's does not survive a fork, and its waiting threads hold their cores.
#include "peephole/core/threads.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "peephole/core/cpu_quota.h"

namespace peephole {
namespace {

using PoolClock = std::chrono::steady_clock;

/// Longer than the usual gap between two parallel parts of an update, or two updates. Waking a
/// thread that sleeps takes 50 microseconds or more, which is more than some of those parts.
constexpr std::chrono::milliseconds kLongestSpin(5);
/// A yield that takes this long has let another thread run: the core is wanted.
constexpr std::chrono::microseconds kContendedYield(100);
/// How long a pool thread then stays away, doubling while the core is still wanted on its return.
constexpr std::chrono::milliseconds kShortestAbsence(1);
constexpr std::chrono::milliseconds kLongestAbsence(64);

/// Whether this thread is running a worker's part of a job.
thread_local bool inside_job = false;

/// One worker's part of a job.
struct WorkerPart {
  void (*call)(const void*, std::size_t) = nullptr;
  const void* job = nullptr;
  std::size_t worker = 0;
  std::exception_ptr failure;

  void run() {
    const bool before = std::exchange(inside_job, true);
    try {
      call(job, worker);
    } catch (...) {
      failure = std::current_exception();
    }
    inside_job = before;
  }
};

/// A thread that is offered one part at a time. Whoever claims the part first runs it: the thread,
/// or its owner. So on a busy machine no one waits for a thread that has not been given a core.
class alignas(64) PoolThread {
 public:
  PoolThread() {
    try {
      thread_ = std::thread([this] { serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the owner does its parts
    }
  }
  /// With no thread of its own: another may `help` until `end`.
  explicit PoolThread(std::defer_lock_t /*unstarted*/) {}
  ~PoolThread() {
    end();
    if (thread_.joinable()) thread_.join();
  }
  PoolThread(const PoolThread&) = delete;
  PoolThread& operator=(const PoolThread&) = delete;

  void offer(WorkerPart part) {
    part_ = std::move(part);
    set(State::kOffered);
  }

  void run_if_unclaimed() {
    State offered = State::kOffered;
    if (!state_.compare_exchange_strong(offered, State::kClaimed)) return;
    part_.run();
    set(State::kIdle);
  }

  /// It leaves early if its core is wanted again and again.
  void help() {
    for (int contended = 0; state_ != State::kEnding;) {
      const Spin spin = spin_until([this] { return wanted(); });
      if (spin == Spin::kContended && ++contended == 3) return;
      if (spin != Spin::kDone) sleep_until([this] { return wanted(); });
      run_if_unclaimed();
    }
  }
  void end() { set(State::kEnding); }

  /// Waits for the part, and returns what it threw.
  std::exception_ptr finish() {
    const auto idle = [this] { return state_ == State::kIdle; };
    if (spin_until(idle) != Spin::kDone) sleep_until(idle);
    return std::exchange(part_.failure, nullptr);
  }

 private:
  enum class State : std::uint8_t { kIdle, kOffered, kClaimed, kEnding };

  enum class Spin : std::uint8_t { kDone, kTooLong, kContended };

  [[nodiscard]] bool wanted() const {
    return state_ == State::kOffered || state_ == State::kEnding;
  }

  /// On a busy machine it mostly stays away, and its owner runs the parts one after another.
  void serve() {
    auto absence = kShortestAbsence;
    PoolClock::time_point returned;
    while (state_ != State::kEnding) {
      const Spin spin = spin_until([this] { return wanted(); });
      if (spin == Spin::kTooLong) sleep_until([this] { return wanted(); });
      if (spin == Spin::kContended) {
        const bool again = PoolClock::now() < returned + (2 * kLongestSpin);
        absence = again ? std::min(2 * absence, kLongestAbsence) : kShortestAbsence;
        std::this_thread::sleep_for(absence);
        returned = PoolClock::now();
      }
      run_if_unclaimed();
    }
  }

  void set(State state) {
    state_ = state;
    if (sleepers_ == 0) return;
    mutex_.lock();  // one that is about to sleep has done so after this
    mutex_.unlock();
    changed_.notify_all();
  }

  /// Even while it spins, it gives its core to any thread that is ready to run there.
  template <typename Condition>
  static Spin spin_until(const Condition& holds) {
    const auto began = PoolClock::now();
    for (auto before = began; !holds();) {
      std::this_thread::yield();
      const auto now = PoolClock::now();
      if (now - std::exchange(before, now) > kContendedYield) return Spin::kContended;
      if (now - began > kLongestSpin) return Spin::kTooLong;
    }
    return Spin::kDone;
  }

  template <typename Condition>
  void sleep_until(const Condition& holds) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, holds);
    --sleepers_;
  }

  std::atomic<State> state_ = State::kIdle;
  std::atomic<int> sleepers_ = 0;
  WorkerPart part_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

/// Under `alongside`, the calling thread, which stands in for this thread's pool.
thread_local PoolThread* borrowed = nullptr;

/// The threads that work for one calling thread, and end with it.
class ThreadPool {
 public:
  ThreadPool() = default;
  ~ThreadPool() {
    // A forked child has none of them, and after exit() from inside a job they may never finish.
    if (process_ == ::getpid() && !inside_job) delete threads_;
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  std::deque<PoolThread>& at_least(std::size_t count) {
    if (const pid_t process = ::getpid(); process != process_) {
      threads_ = new std::deque<PoolThread>;  // the parent's cannot be joined, so they are left
      process_ = process;
    }
    while (threads_->size() < count) threads_->emplace_back();
    return *threads_;
  }

 private:
  pid_t process_ = 0;
  std::deque<PoolThread>* threads_ = nullptr;
};

}  // namespace

std::size_t available_cores() {
  std::array<cpu_set_t, 8> allowed{};  // room for the 8,192 cores that Linux can have
  const int cores = ::sched_getaffinity(0, sizeof allowed, allowed.data()) == 0
                        ? CPU_COUNT_S(sizeof allowed, allowed.data())
                        : 1;
  static const std::size_t quota = cpu_quota();
  return std::min(static_cast<std::size_t>(cores), quota);
}

void run_workers(std::size_t workers, void (*call)(const void*, std::size_t), const void* job) {
  // Inside a job, the cores are taken already.
  if (workers <= 1 || inside_job || (borrowed != nullptr && workers > 2)) {
    for (std::size_t worker = 0; worker < workers; ++worker) call(job, worker);
    return;
  }
  thread_local ThreadPool pool;
  std::deque<PoolThread>& threads = pool.at_least(borrowed != nullptr ? 0 : workers - 1);
  const auto thread_of = [&](std::size_t worker) -> PoolThread& {
    return borrowed != nullptr ? *borrowed : threads[worker - 1];
  };
  for (std::size_t worker = 1; worker < workers; ++worker)
    thread_of(worker).offer({call, job, worker, nullptr});
  WorkerPart own{call, job, 0, nullptr};
  own.run();
  for (std::size_t worker = 1; worker < workers; ++worker) thread_of(worker).run_if_unclaimed();
  for (std::size_t worker = 1; worker < workers; ++worker) {
    const std::exception_ptr failure = thread_of(worker).finish();
    if (!own.failure) own.failure = failure;
  }
  if (own.failure) std::rethrow_exception(own.failure);
}

void alongside(std::size_t threads, const std::function<void()>& own,
               const std::function<void()>& other) {
  if (threads <= 1) {
    own();
    other();
    return;
  }
  PoolThread caller(std::defer_lock);
  const std::thread::id callers_id = std::this_thread::get_id();
  std::atomic<bool> lent = false;
  in_parallel(2, [&](std::size_t worker) {
    if (worker == 0) {
      own();
      if (lent) caller.help();
    } else if (std::this_thread::get_id() == callers_id) {
      other();
    } else {
      inside_job = false;
      borrowed = threads == 2 ? &caller : nullptr;
      lent = threads == 2;
      const auto give_back = [](PoolThread* thread) {
        borrowed = nullptr;
        thread->end();
      };
      const std::unique_ptr<PoolThread, decltype(give_back)> loan(&caller, give_back);
      other();
    }
  });
}

}  // namespace peephole
