#include "peephole/run/presets.h"

namespace peephole {

std::vector<Preset> presets() {
  return {
      {"default", "The declared defaults.", {}},
      {"traffic", "", {{"remember", "13,14,28,29"}, {"net.remember_action", true}}},
      {"warehouse", "", {{"remember", "49-72"}}},
      {"tmaze", "", {{"remember", "0"}}},
  };
}

}  // namespace peephole
