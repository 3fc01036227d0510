#pragma once

#include <map>
#include <string>
#include <vector>

#include "peephole/core/settings.h"

namespace peephole {

/// Settings that belong together. A built-in task starts from the preset of its own name.
struct Preset {
  std::string name;
  std::string summary;
  Overrides values;
  /// What changes with a kind of memory, by its name.
  std::map<std::string, Overrides> by_memory;
};

[[nodiscard]] std::vector<Preset> presets();

}  // namespace peephole
