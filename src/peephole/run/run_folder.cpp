#include "peephole/run/run_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "peephole/core/error.h"

namespace peephole {
namespace {

/// Absolute, so that a task that changes the working folder does not move the run.
std::filesystem::path created(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("cannot create the folder {}: {}", path.string(), error.message());
  return std::filesystem::absolute(path);
}

}  // namespace

RunFolder::RunFolder(const std::filesystem::path& path)
    : path_(created(path)), lock_(path_, O_RDONLY | O_DIRECTORY) {
  if (!lock_.try_lock()) fail("another run is writing to {}", path.string());
}

bool RunFolder::has(const std::filesystem::path& folder, std::string_view name) {
  std::error_code unreadable;  // whoever then opens the folder reports it
  return std::filesystem::exists(folder / name, unreadable);
}

bool RunFolder::holds_a_run(const std::filesystem::path& folder) {
  return std::ranges::any_of(std::array{kConfig, kMetrics, kPolicy, kBestPolicy, kCheckpoint},
                             [&](std::string_view name) { return has(folder, name); });
}

void RunFolder::replace(std::string_view name, std::string_view bytes) const {
  replace_file(path_ / name, bytes);
}

void RunFolder::remove(std::string_view name) const {
  std::error_code error;
  std::filesystem::remove(path_ / name, error);
  if (error) fail("cannot remove {}: {}", (path_ / name).string(), error.message());
}

void RunFolder::open_metrics(std::size_t size) {
  metrics_ = std::make_unique<File>(path_ / kMetrics, O_WRONLY | O_CREAT | O_APPEND);
  metrics_size_ = std::min<std::size_t>(size, std::filesystem::file_size(path_ / kMetrics));
  metrics_->truncate(metrics_size_);
}

void RunFolder::append_metrics(std::string_view line) {
  try {
    metrics_->write(line);
  } catch (const Error&) {
    metrics_->truncate(metrics_size_);  // a full disk leaves no half line
    throw;
  }
  metrics_size_ += line.size();
}

std::size_t RunFolder::sync_metrics() {
  metrics_->sync();
  return metrics_size_;
}

}  // namespace peephole
