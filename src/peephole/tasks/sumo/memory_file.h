#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "peephole/tasks/sumo/descriptor.h"

namespace peephole::sumo {

/// A file that lives in memory, so that even a killed process leaves nothing on the disk.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {});

  /// Valid in this process and in its children, while this object lives.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.number(); }

 private:
  Descriptor descriptor_;
  std::filesystem::path path_;
};

}  // namespace peephole::sumo
