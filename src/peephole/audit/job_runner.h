#pragma once

#include <cstddef>
#include <functional>

namespace peephole::audit {

/// What is run on several threads, and may be interrupted: `run(jobs, job)`.
using JobRunner = std::function<void(std::size_t, const std::function<void(std::size_t)>&)>;

/// 0 threads are one for each core. `check_interrupt`, if there is one, is called before each job
/// of the calling thread.
[[nodiscard]] JobRunner job_runner(std::size_t threads, std::function<void()> check_interrupt);

}  // namespace peephole::audit
