#include "peephole/core/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <system_error>

#include "peephole/core/error.h"

namespace peephole {

FolderLock::FolderLock(const std::filesystem::path& folder)
    : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    const std::string reason = std::generic_category().message(errno);
    fail("cannot open {}: {}", folder.string(), reason);
  }
  unshared_.emplace(descriptor_);
  // Any other failure means that the file system has no locks.
  taken_ = ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

FolderLock::~FolderLock() {
  // Closing is not enough: a child that has only just been forked still has its copy.
  if (held()) ::flock(descriptor_, LOCK_UN);
  unshared_.reset();
  ::close(descriptor_);
}

}  // namespace peephole
