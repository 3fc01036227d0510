#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "peephole/env/task.h"
#include "peephole/log/data_frame.h"
#include "peephole/policy/policy.h"

namespace peephole {

struct Recording {
  /// `episode`, `step`, the observation's values but for pixels, the task's hidden ones, `action`,
  /// `reward`, `terminal` and, unless actions are real, `propensity`.
  DataFrame frame;
  /// For each column, its number for `remember`, if the agent sees it.
  std::vector<std::optional<std::size_t>> inputs;
  /// The columns whose values have no order, and are so many that as numbers they would be binned.
  std::vector<std::string> categorical;
};

/// Plays `eval.episodes` episodes from `seed`, with actions drawn from `policy`, or at random if it
/// is null. `on_progress` takes the episodes finished, and may throw Interrupted.
[[nodiscard]] Recording record_frame(const Task& task, Settings settings, const Policy* policy,
                                     const std::function<void(std::size_t)>& on_progress = {});

struct RecordedColumn {
  std::string name;
  /// Its number for `remember`, if the agent sees it.
  std::optional<std::size_t> input;
  /// If there are any, the values are places among them.
  std::vector<std::string> labels;
  std::vector<float> values;
};

/// The same recording, with every value as a float.
[[nodiscard]] std::vector<RecordedColumn> record(
    const Task& task, Settings settings, const Policy* policy,
    const std::function<void(std::size_t)>& on_progress = {});

}  // namespace peephole
