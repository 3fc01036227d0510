#include "peephole/core/temporary_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "peephole/core/error.h"

namespace peephole {
namespace {

// Each is a folder named after kTemporaryName, which holds the other two.
constexpr std::string_view kTemporaryName = ".peephole-tmp-XXXXXX";
constexpr const char* kTemporaryFiles = "files";
// A file, as NFS locks a folder only on one machine.
constexpr const char* kTemporaryLock = "lock";

int open_temporary_lock(const std::filesystem::path& root) {
  return ::open((root / kTemporaryLock).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

bool still_linked(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && status.st_nlink > 0;
}

void remove_temporary(const std::filesystem::path& root, int lock) {
  std::error_code ignored;
  std::filesystem::remove_all(root / kTemporaryFiles, ignored);
  std::filesystem::remove(root / kTemporaryLock, ignored);
  ::close(lock);
  ::rmdir(root.c_str());
}

bool is_own_temporary(const std::filesystem::path& path) {
  const std::string name = path.filename();
  struct stat status{};
  return name.size() == kTemporaryName.size() &&
         name.starts_with(kTemporaryName.substr(0, kTemporaryName.find('X'))) &&
         ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid();
}

}  // namespace

std::filesystem::path TemporaryFolder::system_parent() {
  const char* named = std::getenv("TMPDIR");
  std::error_code unreadable;
  return named != nullptr && std::filesystem::is_directory(named, unreadable) ? named : "/tmp";
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(system_parent()) {}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) : owner_(::getpid()) {
  clear_abandoned(parent);
  int cause = ENOENT;
  // Until it is locked, another process may take it for abandoned.
  while (cause == ENOENT) {
    std::string root = std::filesystem::absolute(parent) / kTemporaryName;
    if (::mkdtemp(root.data()) == nullptr) {
      cause = errno;
      break;
    }
    path_ = std::filesystem::path(root) / kTemporaryFiles;
    lock_ = open_temporary_lock(root);
    if (lock_ < 0) {
      cause = errno;
      ::rmdir(root.c_str());
    } else if ((::flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
               !still_linked(lock_)) {
      ::close(lock_);
    } else if (::mkdir(path_.c_str(), 0777) != 0) {
      cause = errno;
      remove_temporary(root, lock_);
    } else {
      return;
    }
  }
  fail("cannot write to {}: {}", parent.string(), std::generic_category().message(cause));
}

TemporaryFolder::~TemporaryFolder() {
  // A forked child leaves its parent's files alone.
  if (::getpid() == owner_) {
    remove_temporary(path_.parent_path(), lock_);
  } else {
    ::close(lock_);
  }
}

void TemporaryFolder::clear_abandoned(const std::filesystem::path& parent) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    const int lock = is_own_temporary(entry->path()) ? open_temporary_lock(entry->path()) : -1;
    if (lock < 0) continue;
    if (::flock(lock, LOCK_EX | LOCK_NB) == 0 && still_linked(lock)) {
      remove_temporary(entry->path(), lock);
    } else {
      ::close(lock);
    }
  }
}

}  // namespace peephole
