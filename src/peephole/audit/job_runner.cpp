#include "peephole/audit/job_runner.h"

#include <thread>

#include "peephole/core/threads.h"

namespace peephole::audit {

JobRunner job_runner(std::size_t threads, std::function<void()> check_interrupt) {
  return [count = threads == 0 ? available_cores() : threads, check = std::move(check_interrupt)](
             std::size_t jobs, const std::function<void(std::size_t)>& job) {
    each_job(jobs, count, [&, caller = std::this_thread::get_id()](std::size_t number) {
      if (check && std::this_thread::get_id() == caller) check();
      job(number);
    });
  };
}

}  // namespace peephole::audit
