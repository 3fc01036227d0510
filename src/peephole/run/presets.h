#pragma once

#include <string>
#include <vector>

#include "peephole/core/settings.h"

namespace peephole {

/// Settings that belong together. A built-in task starts from the preset of its own name.
struct Preset {
  std::string name;
  std::string summary;
  Overrides values;
};

[[nodiscard]] std::vector<Preset> presets();

}  // namespace peephole
