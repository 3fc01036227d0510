#pragma once

#include <filesystem>
#include <string>

namespace peephole {

/// What a run knows of the file, such as a .pomdp or a .sumocfg, that its task is read from. That
/// finds the file again when the two have been moved or copied.
struct TaskFile {
  /// The task's id, which is the file's absolute path at the time.
  std::filesystem::path id;
  /// Empty for a run that kept none. The file's name then has to do.
  std::string checksum;

  /// With an empty checksum if `id` names no file.
  [[nodiscard]] static TaskFile of(const std::string& id);

  /// Whether `other` is the same file in another place.
  [[nodiscard]] bool matches(const std::filesystem::path& other) const;
  /// Looks for the endings of the old path in `run` and the folders above it. Gives `id` if no
  /// file there matches, or if several do that differ.
  [[nodiscard]] std::filesystem::path find_near(const std::filesystem::path& run) const;
};

}  // namespace peephole
