#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "peephole/env/task.h"
#include "peephole/refine/designer.h"
#include "peephole/refine/result.h"
#include "peephole/refine/teacher.h"

namespace peephole::refine {

/// Called with the returns so far, after each episode. It may throw Interrupted.
using Observer = std::function<void(std::span<const double> returns)>;

/// Finds a few rules that play `task` well, and asks `designer` about each split.
[[nodiscard]] Result run(const Task& task, const Overrides& overrides,
                         const Designer& designer = simulated_designer,
                         const Observer& observer = {});
/// The same, starting from what `teacher` does. The task must look as it did to the teacher.
[[nodiscard]] Result run(const Task& task, const Teacher& teacher, const Overrides& overrides,
                         const Designer& designer = simulated_designer,
                         const Observer& observer = {});

struct Played {
  std::vector<double> returns;
  double mean_length = 0;
};

/// Plays a result's rules on its task, whose parameters `changes` may set.
[[nodiscard]] Played play(const Result& result, const Task& task, const Overrides& changes,
                          std::size_t episodes, std::uint64_t seed, const Observer& observer = {});

}  // namespace peephole::refine
