#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/core/settings.h"
#include "peephole/env/env.h"

namespace peephole {

/// A task's facts, and the way to make copies of it.
struct Task {
  std::string id;
  std::string summary;
  /// Its own settings. Their keys start with "task.".
  std::vector<Setting> parameters;
  /// Whether it takes any "task." key, as a Gymnasium task does.
  bool open_parameters = false;
  /// Whether each thread may make and step an Env of its own. If not, one Env holds all the
  /// copies, and only the calling thread steps it.
  bool threaded = false;
  /// The preset that it starts from, if not the one named as it is.
  std::string preset;
  /// `settings` holds at least the task's parameters.
  std::function<std::unique_ptr<Env>(const Settings& settings, std::size_t copies)> make;
};

/// Throws if no task has this id, naming the nearest and listing the rest.
[[nodiscard]] Task find_task(std::span<const Task> tasks, std::string_view id);

}  // namespace peephole
