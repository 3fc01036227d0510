#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "peephole/core/files.h"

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

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void replace(std::string_view name, std::string_view bytes) const;
  void remove(std::string_view name) const;

  /// Keeps the first `size` bytes of the metrics, and appends after them from now on.
  void open_metrics(std::size_t size);
  void append_metrics(std::string_view line);
  /// Returns their size, once they are on the disk.
  std::size_t sync_metrics();

 private:
  std::filesystem::path path_;
  File lock_;
  std::unique_ptr<File> metrics_;
  std::size_t metrics_size_ = 0;
};

}  // namespace peephole
