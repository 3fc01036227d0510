#include "peephole/core/cpu_quota.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>

namespace peephole {
namespace {

constexpr std::size_t kNoQuota = std::numeric_limits<std::size_t>::max();

/// Version 2 has both numbers in one file, and writes no quota as "max". Version 1 writes it as -1.
std::size_t quota_of_group(const std::filesystem::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<std::size_t>(((quota - 1) / period) + 1) : kNoQuota;
}

}  // namespace

std::size_t cpu_quota(const std::filesystem::path& membership,
                      const std::filesystem::path& mounts) {
  std::size_t least = kNoQuota;
  std::ifstream lines(membership);
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    if (!controllers.empty() && fmt::format(",{},", controllers).find(",cpu,") == std::string::npos)
      continue;
    // The quota of each group above binds too. A container sees its own group as the top one.
    std::filesystem::path group = controllers.empty() ? mounts : mounts / "cpu";
    least = std::min(least, quota_of_group(group));
    for (const std::filesystem::path& name : std::filesystem::path(path).relative_path()) {
      group /= name;
      least = std::min(least, quota_of_group(group));
    }
  }
  return least;
}

}  // namespace peephole
