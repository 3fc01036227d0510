#pragma once

#include <sys/types.h>

#include <filesystem>

namespace peephole {

/// An empty folder that is removed with this object. If the process is killed, the next one that
/// is made in the same parent removes it: a lock, which the kernel frees, tells the two apart.
class TemporaryFolder {
 public:
  /// In TMPDIR, or else in /tmp.
  TemporaryFolder();
  explicit TemporaryFolder(const std::filesystem::path& parent);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  /// Absolute. It may be renamed, and is then no longer this object's to remove.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Removes those in `parent` that this user's killed processes have left. It never throws.
  static void clear_abandoned(const std::filesystem::path& parent = system_parent());

 private:
  static std::filesystem::path system_parent();

  std::filesystem::path path_;
  int lock_ = -1;
  pid_t owner_;
};

}  // namespace peephole
