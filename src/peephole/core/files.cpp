#include "peephole/core/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "peephole/core/error.h"
#include "peephole/core/transaction.h"

namespace peephole {
namespace {

[[noreturn]] void fail_to(std::string_view verb, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail("cannot {} {}: {}", verb, path.string(), reason);
}

/// A transaction may move a file between our locating it and our looking there.
constexpr int kAttemptsToFind = 3;

std::ifstream open_committed(const std::filesystem::path& path) {
  std::ifstream file;
  for (int attempt = 0; attempt < kAttemptsToFind && !file.is_open(); ++attempt)
    file.open(Transaction::locate(path), std::ios::binary);
  return file;
}

std::filesystem::file_status committed_status(const std::filesystem::path& path) {
  std::filesystem::file_status status;
  std::error_code unreadable;  // whoever then opens it reports that
  for (int attempt = 0; attempt < kAttemptsToFind && !std::filesystem::exists(status); ++attempt)
    status = std::filesystem::symlink_status(Transaction::locate(path), unreadable);
  return status;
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

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  std::ifstream file = open_committed(path);
  std::string bytes;
  std::array<char, 1U << 16U> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > limit) fail("{} is larger than the limit of {} bytes", path.string(), limit);
  }
  if (!file.eof()) fail_to("read", path);
  return bytes;
}

bool has_file(const std::filesystem::path& path) {
  return std::filesystem::exists(committed_status(path));
}

std::string read_start(const std::filesystem::path& path, std::size_t size) {
  if (!std::filesystem::is_regular_file(committed_status(path))) return {};
  std::ifstream file = open_committed(path);
  if (!file) fail_to("read", path);
  std::string bytes(size, '\0');
  file.read(bytes.data(), static_cast<std::streamsize>(size));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  Transaction transaction(path.parent_path());
  transaction.write(path.filename().string(), bytes);
  transaction.commit();
}

void refuse_to_replace(const std::filesystem::path& path) {
  const std::filesystem::file_status status = committed_status(path);
  const char* what = "was not written by Peephole, or is damaged";
  if (!std::filesystem::is_regular_file(status))
    what = std::filesystem::is_symlink(status) ? "is a symbolic link" : "is no plain file";
  fail("{} {}, so it is left as it is. Move it away, or write somewhere else.", path.string(),
       what);
}

}  // namespace peephole
