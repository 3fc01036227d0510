#include "peephole/core/transaction.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "peephole/core/error.h"
#include "peephole/core/files.h"

namespace peephole {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCommitted = ".peephole-commit";
/// The extension of an empty file which says that the old file of that name is gone.
constexpr const char* kRemoved = ".removed";
/// How many other commits one waits for.
constexpr int kMaxCommitsAhead = 100;

[[noreturn]] void fail_to_change(const fs::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail("cannot write {}: {}", path.string(), reason);
}

void sync_folder(const fs::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

/// In a folder such as /tmp, another user may make that name but must not replace our files by it.
bool has_commit(const fs::path& folder) {
  struct stat commit{};
  struct stat parent{};
  return ::lstat((folder / kCommitted).c_str(), &commit) == 0 && S_ISDIR(commit.st_mode) &&
         (commit.st_uid == ::geteuid() ||
          (::stat(folder.c_str(), &parent) == 0 && (parent.st_mode & S_ISVTX) == 0));
}

/// The right to move the files of one commit. It follows that folder through a rename.
class CommitLock {
 public:
  explicit CommitLock(const fs::path& commit)
      : descriptor_(::open(commit.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    while (::flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) continue;
  }
  ~CommitLock() {
    ::flock(descriptor_, LOCK_UN);  // a child that was forked meanwhile would keep it
    ::close(descriptor_);
  }
  CommitLock(const CommitLock&) = delete;
  CommitLock& operator=(const CommitLock&) = delete;

  [[nodiscard]] bool is_on(const fs::path& commit) const {
    struct stat held{};
    struct stat named{};
    return ::fstat(descriptor_, &held) == 0 && ::lstat(commit.c_str(), &named) == 0 &&
           held.st_ino == named.st_ino;
  }

 private:
  int descriptor_;
};

/// After each step, `locate` still finds the new state.
void move_into_place(const fs::path& folder) {
  const fs::path commit = folder / kCommitted;
  sync_folder(folder);
  std::set<fs::path> removed;
  std::vector<fs::path> written;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(commit, error)) {
    if (entry.path().extension() == kRemoved) {
      removed.insert(entry.path().stem());
    } else {
      written.push_back(entry.path().filename());
    }
  }
  if (error) fail("cannot read {}: {}", commit.string(), error.message());
  for (const fs::path& name : removed) {
    if (::unlink((folder / name).c_str()) != 0 && errno != ENOENT) fail_to_change(folder / name);
  }
  const auto move = [&](const fs::path& name) {
    if (::rename((commit / name).c_str(), (folder / name).c_str()) != 0)
      fail_to_change(folder / name);
  };
  // The old files that are left go first, so that none ever lies beside a new one.
  for (const fs::path& name : written) {
    if (!removed.contains(name)) move(name);
  }
  for (const fs::path& name : removed) {
    if (::unlink((commit / name).concat(kRemoved).c_str()) != 0) fail_to_change(folder / name);
  }
  for (const fs::path& name : written) {
    if (removed.contains(name)) move(name);
  }
  sync_folder(folder);
  ::rmdir(commit.c_str());  // which fails if the next commit has taken its place already
}

}  // namespace

Transaction::Transaction(const fs::path& folder)
    : folder_(fs::absolute(folder.empty() ? "." : folder)), staging_(folder_) {}

void Transaction::write(std::string_view name, std::string_view bytes) {
  stage(name, "", bytes);
  written_.emplace(name);
}

void Transaction::remove(std::string_view name) {
  if (!has_file(folder_ / name)) return;
  stage(name, kRemoved, "");
  removes_ = true;
}

void Transaction::stage(std::string_view name, std::string_view suffix, std::string_view bytes) {
  const fs::path target = folder_ / name;
  if (name.find('/') != std::string_view::npos) fail("{} is no name of a file", name);
  std::error_code unreadable;
  if (const fs::file_status status = fs::symlink_status(target, unreadable);
      fs::exists(status) && !fs::is_regular_file(status)) {
    refuse_to_replace(target);
  }
  const std::string staged = (staging_.path() / name).concat(suffix);
  try {
    File file(staged, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(bytes);
    file.sync();
  } catch (const Error& error) {
    // The user knows the file by its own name.
    const std::string_view said = error.what();
    fail("cannot write {}{}", target.string(), said.substr(said.find(staged) + staged.size()));
  }
}

void Transaction::commit() {
  if (written_.size() == 1 && !removes_) {
    const fs::path target = folder_ / *written_.begin();
    recover(folder_);
    if (::rename((staging_.path() / target.filename()).c_str(), target.c_str()) != 0)
      fail_to_change(target);
    sync_folder(folder_);
    return;
  }
  const fs::path commit = folder_ / kCommitted;
  sync_folder(staging_.path());
  const CommitLock lock(staging_.path());
  for (int ahead = 0; ::rename(staging_.path().c_str(), commit.c_str()) != 0; ++ahead) {
    if ((errno != ENOTEMPTY && errno != EEXIST) || ahead == kMaxCommitsAhead)
      fail_to_change(commit);
    recover(folder_);
  }
  move_into_place(folder_);
}

void Transaction::recover(const fs::path& folder) {
  if (!has_commit(folder)) return;
  const CommitLock lock(folder / kCommitted);
  if (lock.is_on(folder / kCommitted)) move_into_place(folder);
}

fs::path Transaction::locate(const fs::path& path) {
  if (!path.has_filename() || !has_commit(path.parent_path() / ".")) return path;
  fs::path committed = path.parent_path() / kCommitted / path.filename();
  std::error_code absent;
  // A file that was removed is located where there is none.
  if (fs::exists(committed, absent) || fs::exists(committed.string() + kRemoved, absent))
    return committed;
  return path;
}

}  // namespace peephole
