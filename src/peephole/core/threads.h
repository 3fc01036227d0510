#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>

namespace peephole {

/// The cores that this process may run on.
[[nodiscard]] std::size_t available_cores();

/// A run of items: one worker's part of a job.
struct Share {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Splits `items` as evenly as possible, in order.
[[nodiscard]] inline Share share_of(std::size_t items, std::size_t worker, std::size_t workers) {
  const std::size_t first = items * worker / workers;
  return {first, (items * (worker + 1) / workers) - first};
}

void run_workers(std::size_t workers, void (*call)(const void*, std::size_t), const void* job);

/// Calls `job(worker)` for each worker on a thread of its own, worker 0 on the calling one, and
/// waits for all. If any throw, it rethrows the exception of the lowest.
template <typename Job>
void in_parallel(std::size_t workers, const Job& job) {
  run_workers(
      workers,
      [](const void* erased, std::size_t worker) { (*static_cast<const Job*>(erased))(worker); },
      &job);
}

/// Runs `own` on the calling thread and `other` beside it, on `threads` in all. The parallel parts
/// of `other` should have `workers_alongside(threads)`.
void alongside(std::size_t threads, const std::function<void()>& own,
               const std::function<void()>& other);
/// On two threads, the calling one takes up the second part of each job once its own work is done.
[[nodiscard]] inline std::size_t workers_alongside(std::size_t threads) {
  return threads > 2 ? threads - 1 : threads;
}

/// Calls `job(number)` for each number below `jobs`, on whichever of `threads` is free.
template <typename Job>
void each_job(std::size_t jobs, std::size_t threads, const Job& job) {
  std::atomic<std::size_t> next = 0;
  in_parallel(std::clamp<std::size_t>(jobs, 1, threads), [&](std::size_t /*worker*/) {
    try {
      for (std::size_t number = next++; number < jobs; number = next++) job(number);
    } catch (...) {
      next = jobs;
      throw;
    }
  });
}

}  // namespace peephole
