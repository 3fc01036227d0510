#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "peephole/env/task.h"

namespace peephole {

/// The settings that every task takes: `task.flicker` and `task.distractors`. A task that declares
/// a `task.distractors` of its own keeps it, and gains none.
[[nodiscard]] std::vector<Setting> wrapper_settings(const Task& task);

/// How many values `with_wrappers` adds at the end of the observation.
[[nodiscard]] std::size_t distractor_count(const Task& task, const Settings& settings);

/// The same task, whose environments are wrapped as those settings say. A flicker blanks the
/// distractors too. `features` still lists the task's own values: see `observation_names`.
[[nodiscard]] Task with_wrappers(Task task);

/// A name for each value of `spaces`, which are those of `with_wrappers(task)` under `settings`:
/// the task's features, or `value_name` where it has none, and then the distractors.
[[nodiscard]] std::vector<std::string> observation_names(const Task& task, const Settings& settings,
                                                         const Spaces& spaces);

}  // namespace peephole
