#include "peephole/env/wrappers.h"

#include <utility>

#include "peephole/env/distractors.h"
#include "peephole/env/flicker.h"

namespace peephole {

std::vector<Setting> wrapper_settings() { return {flicker_setting(), distractors_setting()}; }

Task with_wrappers(Task task) {
  task.make = [make = std::move(task.make)](const Settings& settings, std::size_t num_envs) {
    return flickering(distracted(make(settings, num_envs), settings.size("task.distractors")),
                      settings.real("task.flicker"));
  };
  return task;
}

std::vector<std::string> observation_names(const Task& task, const Settings& settings,
                                           const Spaces& spaces) {
  const std::vector<Feature> features =
      task.features ? task.features(settings) : std::vector<Feature>();
  const bool has_distractors =
      settings.declaration("task.distractors") != nullptr && settings.size("task.distractors") > 0;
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
