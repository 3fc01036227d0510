#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "peephole/core/files.h"
#include "peephole/core/folder_lock.h"

namespace peephole {

/// The right to write a run's files. One process has it at a time.
class RunFolder {
 public:
  static constexpr std::string_view kConfig = "config.toml";
  static constexpr std::string_view kMetrics = "metrics.jsonl";
  static constexpr std::string_view kPolicy = "policy.safetensors";
  static constexpr std::string_view kBestPolicy = "best.safetensors";
  static constexpr std::string_view kCheckpoint = "checkpoint.safetensors";

  /// Creates the folder if need be. Throws if another run is writing there.
  explicit RunFolder(const std::filesystem::path& path);

  [[nodiscard]] static bool has(const std::filesystem::path& folder, std::string_view name);
  /// Whether any of the files above is there.
  [[nodiscard]] static bool holds_a_run(const std::filesystem::path& folder);
  /// Throws if writing a run there would lose a file that we did not write, or a best policy that
  /// has been kept without its run.
  static void require_ours(const std::filesystem::path& folder);
  /// The bytes of one of the files, or none if it is not there. Metrics end with a whole line.
  [[nodiscard]] static std::string read(const std::filesystem::path& folder, std::string_view name);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Throws in a forked child, where the folder is still the parent's.
  void require_lock() const;
  void replace(std::string_view name, std::string_view bytes) const;
  void remove(std::string_view name) const;
  /// Puts `files`, by name, in the place of any run that is there: all of them or none.
  void replace_run(const std::map<std::string, std::string>& files) const;

  /// Keeps the whole lines in the first `size` bytes of the metrics, and appends after them from
  /// now on.
  void open_metrics(std::size_t size);
  void append_metrics(std::string_view line);
  /// Returns their size, once they are on the disk.
  std::size_t sync_metrics();

 private:
  std::filesystem::path path_;
  FolderLock lock_;
  std::unique_ptr<File> metrics_;
  std::size_t metrics_size_ = 0;
};

}  // namespace peephole
