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

 private:
  std::filesystem::path path_;
  int descriptor_;
};

// These three see a change to several files whole, even if its writer was killed: see Transaction.

/// Throws if the file has more than `limit` bytes.
[[nodiscard]] std::string read_file(const std::filesystem::path& path, std::size_t limit);
/// Whether anything has that name, a broken link included.
[[nodiscard]] bool has_file(const std::filesystem::path& path);
/// At most `size` bytes, by which to tell who wrote it. Empty for a link or a folder.
[[nodiscard]] std::string read_start(const std::filesystem::path& path, std::size_t size);

/// A kill or a full disk leaves either the old file or the new one. Throws for a link or a folder.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

/// The error for a file that has one of our names, but that we did not write.
[[noreturn]] void refuse_to_replace(const std::filesystem::path& path);

}  // namespace peephole
