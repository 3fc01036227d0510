#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "peephole/env/task.h"
#include "peephole/policy/policy.h"

namespace peephole {

struct RecordedColumn {
  std::string name;
  /// Its number for `remember`, if the agent sees it.
  std::optional<std::size_t> input;
  /// If there are any, the values are places among them.
  std::vector<std::string> labels;
  std::vector<float> values;
};

/// Plays `eval.episodes` episodes from `seed`, with actions drawn from `policy`, or at random if it
/// is null. The columns are `episode`, `step`, the observation's values but for pixels, the task's
/// hidden ones, `action`, `reward`, `terminal` and, unless actions are real, `propensity`.
/// `on_progress` takes the episodes finished, and may throw Interrupted.
[[nodiscard]] std::vector<RecordedColumn> record(
    const Task& task, Settings settings, const Policy* policy,
    const std::function<void(std::size_t)>& on_progress = {});

}  // namespace peephole
