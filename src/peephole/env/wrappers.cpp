#include "peephole/env/wrappers.h"

#include <algorithm>
#include <utility>

#include "peephole/env/distractors.h"
#include "peephole/env/flicker.h"

namespace peephole {
namespace {

bool declares_distractors(const Task& task) {
  return task.own_distractors ||
         std::ranges::count(task.parameters, "task.distractors", &Setting::key) > 0;
}

}  // namespace

std::vector<Setting> wrapper_settings(const Task& task) {
  if (declares_distractors(task)) return {flicker_setting()};
  return {flicker_setting(), distractors_setting()};
}

std::size_t distractor_count(const Task& task, const Settings& settings) {
  if (declares_distractors(task) || settings.declaration("task.distractors") == nullptr) return 0;
  return settings.size("task.distractors");
}

Task with_wrappers(Task task) {
  task.make = [plain = task](const Settings& settings, std::size_t num_envs) {
    return flickering(distracted(plain.make(settings, num_envs), distractor_count(plain, settings)),
                      settings.real("task.flicker"));
  };
  return task;
}

std::vector<std::string> observation_names(const Task& task, const Settings& settings,
                                           const Spaces& spaces) {
  const std::vector<Feature> features =
      task.features ? task.features(settings) : std::vector<Feature>();
  const bool has_distractors = distractor_count(task, settings) > 0;
  std::vector<std::string> names;
  for (const Part& part : spaces.observation) {
    for (std::size_t element = 0; element < part.width(); ++element) {
      if (has_distractors && &part == &spaces.observation.back()) {
        names.push_back(distractor_name(element));
      } else {
        names.push_back(names.size() < features.size() ? features[names.size()].name
                                                       : value_name(part, element));
      }
    }
  }
  return names;
}

}  // namespace peephole
