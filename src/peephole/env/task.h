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
#include "peephole/env/feature.h"

namespace peephole {

/// A task's facts, and the way to make environments of it.
struct Task {
  std::string id;
  std::string summary;
  /// Its own settings. Their keys start with "task.".
  std::vector<Setting> parameters;
  /// Whether it takes any "task." key, as a Gymnasium task does.
  bool open_parameters = false;
  /// Whether each thread may make and step an Env of its own. If not, one Env holds all the
  /// environments, and only the calling thread steps it.
  bool threaded = false;
  /// The preset that it starts from, if not the one named as it is.
  std::string preset;
  /// Its own defaults for settings of `train` and `refine`. They win over a preset.
  Overrides defaults;
  /// Optional: what `eval` sets beside a policy. Each has a name, and the parameters under which
  /// the task plays by itself.
  std::vector<std::pair<std::string, Overrides>> baselines;
  /// Optional: one for each value of the observation. With `task.reveal`, what the agent sees comes
  /// first, and what is otherwise hidden after it.
  std::function<std::vector<Feature>(const Settings& settings)> features;
  /// Optional: the names of a Discrete action's values.
  std::vector<std::string> actions;
  /// `settings` holds at least the task's parameters.
  std::function<std::unique_ptr<Env>(const Settings& settings, std::size_t num_envs)> make;
  /// With `open_parameters`: whether `task.distractors` is one of them, and so adds no values.
  bool own_distractors = false;
};

/// `task.reveal`, for a task that can show what it otherwise hides. `refine` and `record` turn it
/// on.
[[nodiscard]] Setting reveal_setting(std::string_view hidden);

/// Throws if no task has this id, naming the nearest and listing the rest.
[[nodiscard]] Task find_task(std::span<const Task> tasks, std::string_view id);

}  // namespace peephole
