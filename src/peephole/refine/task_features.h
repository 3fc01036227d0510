#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "peephole/env/task.h"

// What `refine` calls a task's values and actions.
namespace peephole::refine {

/// One environment, with any distractors.
[[nodiscard]] std::unique_ptr<Env> make_env(const Task& task, const Settings& settings);
/// Throws unless it is one environment, with Discrete actions and at most `max_values`.
void require_refinable(const Env& env, std::size_t max_values);
/// Whether it has `task.reveal`.
[[nodiscard]] bool has_hidden_features(const Task& task);

/// One for each value of an observation, with every discrete one as labels. A real one without
/// telling bounds is binned by the quantiles of `sample`, which is asked for only then.
[[nodiscard]] std::vector<Feature> features_of(const Spaces& spaces, std::size_t bins,
                                               const std::function<Matrix<const float>()>& sample);
/// The task's own where it names them. Otherwise the same, but a discrete value has an order unless
/// it is all of the observation: a bare state number is a label.
[[nodiscard]] std::vector<Feature> features_for_trees(const Task& task, const Settings& settings,
                                                      const Spaces& spaces,
                                                      Matrix<const float> sample);

/// Gives them the user's names, if there are any.
void rename(std::span<Feature> features, const Settings& settings);

/// The user's, or the task's, or "action 0", "action 1" and so on.
[[nodiscard]] std::vector<std::string> action_names(const Task& task, const Settings& settings,
                                                    const Spaces& spaces);
/// With the labels that a log has: those names, but only the number of an action that has none.
[[nodiscard]] Feature action_feature(std::span<const std::string> names, std::int64_t first);

}  // namespace peephole::refine
