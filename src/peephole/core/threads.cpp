#include "peephole/core/threads.h"

#include <omp.h>

#include <exception>

namespace peephole {

std::size_t available_cores() { return static_cast<std::size_t>(omp_get_num_procs()); }

void run_workers(std::size_t workers, void (*call)(const void*, std::size_t), const void* job) {
  if (workers == 1) {
    call(job, 0);
    return;
  }
  std::exception_ptr failure;
  std::size_t failed_worker = workers;
  // A loop, so that the result is the same if OpenMP grants fewer threads than we ask for.
#pragma omp parallel for schedule(static, 1) num_threads(static_cast<int>(workers))
  for (std::size_t worker = 0; worker < workers; ++worker) {
    try {
      call(job, worker);
    } catch (...) {
#pragma omp critical(peephole_failure)
      if (worker < failed_worker) {
        failed_worker = worker;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace peephole
