#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "peephole/core/temporary_folder.h"

namespace peephole {

/// Changes several files of one folder together or not at all, and leaves its other files alone.
///
/// The new files are written to a temporary folder, and one rename to `.peephole-commit` commits
/// them. They are then moved into place. If that is cut short, `read_file` and `has_file` still
/// find the new state, and the next transaction on the folder moves the rest.
///
/// Other programs know nothing of this. If every name but one is removed before it is written,
/// they may miss some files after a kill, but never find an old one beside a new one.
class Transaction {
 public:
  explicit Transaction(const std::filesystem::path& folder);

  /// Both throw if a link or a folder has the name. Whose file it is, is the caller's to check.
  void write(std::string_view name, std::string_view bytes);
  void remove(std::string_view name);
  /// Returns once the change is on the disk. Call it once.
  void commit();

  /// Moves into place what a killed process had committed in `folder`.
  static void recover(const std::filesystem::path& folder);
  /// Where the committed contents of `path` are just now. It is nearly always `path` itself.
  [[nodiscard]] static std::filesystem::path locate(const std::filesystem::path& path);

 private:
  void stage(std::string_view name, std::string_view suffix, std::string_view bytes);

  std::filesystem::path folder_;
  TemporaryFolder staging_;
  std::set<std::string> written_;
  bool removes_ = false;
};

}  // namespace peephole
