#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace peephole {

/// An open file or folder. Every failure throws an Error with the path and the system's reason.
class File {
 public:
  /// `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  void write(std::string_view bytes);
  void truncate(std::size_t size);
  /// Returns once what was written is on the disk.
  void sync();
  /// False if another File holds the lock. It ends with this object, or with the process.
  [[nodiscard]] bool try_lock() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Throws if the file has more than `limit` bytes.
[[nodiscard]] std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Writes to a temporary name, syncs and renames, so that a kill or a full disk leaves either the
/// old file or the new one.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace peephole
