#pragma once

#include <filesystem>
#include <optional>

#include "peephole/core/fork.h"

namespace peephole {

/// One process's claim to a folder. It ends with this object or with the process, and a forked
/// child has no share in it.
class FolderLock {
 public:
  /// Does not wait for another holder: see `held`. Throws if the folder cannot be opened.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  /// False if another had the folder first, and in a forked child.
  [[nodiscard]] bool held() const { return taken_ && owner_.is_this_one(); }

 private:
  int descriptor_;
  std::optional<CloseOnFork> unshared_;
  OwningProcess owner_;
  bool taken_ = false;
};

}  // namespace peephole
