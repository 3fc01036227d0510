#pragma once

#include <filesystem>
#include <string>

#include "peephole/env/task.h"
#include "peephole/tasks/pomdp/model.h"

namespace peephole::pomdp {

/// Whether a task's name is that of a model file: it ends in .pomdp or .mdp, in any letter case.
[[nodiscard]] bool names_a_model(std::string_view task);

/// The task that plays `model`. Its returns are discounted.
[[nodiscard]] Task model_task(Model model, std::string id);
/// The same from a file. The id is its absolute path, so that a run finds it from any folder.
[[nodiscard]] Task model_task(const std::filesystem::path& path);

}  // namespace peephole::pomdp
