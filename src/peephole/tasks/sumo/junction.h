#pragma once

#include <filesystem>

#include "peephole/env/task.h"

namespace peephole {

/// Controls one signal of the network in a .sumocfg, seeing only the cars near its stop lines. The
/// other signals keep their programs.
[[nodiscard]] Task junction_task(const std::filesystem::path& configuration);

}  // namespace peephole
