#include "peephole/tasks/sumo/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "peephole/core/files.h"

namespace peephole::sumo {

MemoryFile::MemoryFile(std::string_view bytes)
    : descriptor_(checked(::memfd_create("peephole", MFD_CLOEXEC), "make a file in memory")) {
  // To a child, "self" would be the child.
  std::error_code error;
  const std::filesystem::path process = std::filesystem::canonical("/proc/self", error);
  if (error) fail("the traffic task needs /proc/self: {}", error.message());
  path_ = process / "fd" / std::to_string(descriptor());
  File(path_, O_WRONLY).write(bytes);
}

}  // namespace peephole::sumo
