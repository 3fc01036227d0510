#pragma once

#include <cstddef>
#include <filesystem>

namespace peephole {

/// The cores' worth of time that this process's control groups allow, rounded up, as set by
/// `docker run --cpus` or a Kubernetes limit. The largest size_t if there is no quota.
[[nodiscard]] std::size_t cpu_quota(const std::filesystem::path& membership = "/proc/self/cgroup",
                                    const std::filesystem::path& mounts = "/sys/fs/cgroup");

}  // namespace peephole
