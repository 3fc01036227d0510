#include "peephole/core/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "peephole/core/error.h"

namespace peephole {
namespace {

[[noreturn]] void fail_to(std::string_view verb, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail("cannot {} {}: {}", verb, path.string(), reason);
}

}  // namespace

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to("open", path_);
}

File::~File() { ::close(descriptor_); }

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to("write", path_);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void File::truncate(std::size_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_to("write", path_);
}

void File::sync() {
  // EINVAL: the file system has nothing to sync, as some network ones say of a folder.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_to("write", path_);
}

bool File::try_lock() const {
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1U << 16U> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > limit) fail("{} is larger than the limit of {} bytes", path.string(), limit);
  }
  if (!file.eof()) fail_to("read", path);
  return bytes;
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path temporary = path.string() + ".partial";
  try {
    File file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(bytes);
    file.sync();
    if (::rename(temporary.c_str(), path.c_str()) != 0) fail_to("replace", path);
  } catch (const Error&) {
    ::unlink(temporary.c_str());
    throw;
  }
  File(std::filesystem::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace peephole
