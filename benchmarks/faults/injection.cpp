#include "injection.h"

#include <fcntl.h>
#include <sys/types.h>

#include <cerrno>
#include <csignal>
#include <cstddef>

namespace faults {
namespace {

Fault planned = Fault::kNone;
long calls_left = 0;

bool is_next() { return planned != Fault::kNone && calls_left == 0; }

/// Whether this call is to fail.
bool fails(bool needs_space = true) {
  if (planned == Fault::kNone || (planned == Fault::kFullDisk && !needs_space)) return false;
  if (calls_left-- > 0) return false;
  if (planned == Fault::kKill) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

void inject(Fault fault, long call) {
  planned = fault;
  calls_left = call;
}

bool struck() { return calls_left < 0; }

extern "C" {

int __real_open(const char* path, int flags, mode_t mode);
ssize_t __real_write(int file, const void* bytes, std::size_t size);
int __real_fsync(int file);
int __real_ftruncate(int file, off_t size);
int __real_rename(const char* from, const char* to);
int __real_mkdir(const char* path, mode_t mode);
char* __real_mkdtemp(char* name);
int __real_unlink(const char* path);
int __real_rmdir(const char* path);

int __wrap_open(const char* path, int flags, mode_t mode) {
  return (flags & O_CREAT) != 0 && fails() ? -1 : __real_open(path, flags, mode);
}
ssize_t __wrap_write(int file, const void* bytes, std::size_t size) {
  if (is_next()) __real_write(file, bytes, size / 2);
  return fails() ? -1 : __real_write(file, bytes, size);
}
int __wrap_fsync(int file) { return fails() ? -1 : __real_fsync(file); }
int __wrap_ftruncate(int file, off_t size) {
  return fails(false) ? -1 : __real_ftruncate(file, size);
}
int __wrap_rename(const char* from, const char* to) {
  return fails() ? -1 : __real_rename(from, to);
}
int __wrap_mkdir(const char* path, mode_t mode) { return fails() ? -1 : __real_mkdir(path, mode); }
char* __wrap_mkdtemp(char* name) { return fails() ? nullptr : __real_mkdtemp(name); }
int __wrap_unlink(const char* path) { return fails(false) ? -1 : __real_unlink(path); }
int __wrap_rmdir(const char* path) { return fails(false) ? -1 : __real_rmdir(path); }

}  // extern "C"

}  // namespace faults
