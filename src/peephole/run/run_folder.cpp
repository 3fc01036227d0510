#include "peephole/run/run_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "peephole/core/error.h"
#include "peephole/core/memory.h"
#include "peephole/core/tensor_file.h"
#include "peephole/core/transaction.h"

namespace peephole {
namespace {

constexpr std::array kRunFiles = {RunFolder::kConfig, RunFolder::kMetrics, RunFolder::kPolicy,
                                  RunFolder::kBestPolicy, RunFolder::kCheckpoint};
constexpr std::size_t kConfigStart = 1U << 16U;

/// Beside its weights, a config.toml may have been edited. Without them it must look as we write
/// it, for a user's own settings file often starts as a copy of a run's.
bool is_our_config(const std::filesystem::path& path, bool beside_weights) {
  const std::string text = fmt::format("\n{}", read_start(path, kConfigStart));
  const auto holds = [&](const char* part) { return text.find(part) != std::string::npos; };
  if (beside_weights) return holds("\nformat ") || holds("\nformat=");
  return text.starts_with("\nformat = ") && holds("\npreset = ") && holds("\n[checkpoint]\n") &&
         !holds("\n#") && !holds(" # ");
}

/// They may be cut off anywhere.
bool are_our_metrics(const std::filesystem::path& path) {
  constexpr std::string_view kOpening = R"({"format":1,"steps":)";
  const std::string start = read_start(path, kOpening.size());
  return !start.empty() && kOpening.starts_with(start);
}

bool is_empty_file(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(
             std::filesystem::symlink_status(Transaction::locate(path), absent)) &&
         read_start(path, 1).empty();
}

/// The length of `text` up to the end of its last whole line.
std::size_t whole_lines(std::string_view text) { return text.rfind('\n') + 1; }

/// Absolute, so that a task that changes the working folder does not move the run.
std::filesystem::path created(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("cannot create the folder {}: {}", path.string(), error.message());
  return std::filesystem::absolute(path);
}

}  // namespace

RunFolder::RunFolder(const std::filesystem::path& path) : path_(created(path)), lock_(path_) {
  if (!lock_.held()) fail("another run is writing to {}", path.string());
  Transaction::recover(path_);
}

void RunFolder::require_lock() const {
  if (lock_.held()) return;
  fail(
      "{} belongs to the process that this one was forked from. Make a new Agent here, with a "
      "folder of its own.",
      path_.string());
}

bool RunFolder::has(const std::filesystem::path& folder, std::string_view name) {
  return has_file(folder / name);
}

bool RunFolder::holds_a_run(const std::filesystem::path& folder) {
  return std::ranges::any_of(kRunFiles, [&](std::string_view name) { return has(folder, name); });
}

void RunFolder::require_ours(const std::filesystem::path& folder) {
  const bool weights =
      TensorFile::is_ours(folder / kCheckpoint) || TensorFile::is_ours(folder / kPolicy);
  const bool config = is_our_config(folder / kConfig, weights);
  for (const std::string_view name : kRunFiles) {
    const std::filesystem::path path = folder / name;
    if (!has_file(path) || (config && (name == kConfig || is_empty_file(path)))) continue;
    if (name == kConfig || !(name == kMetrics ? are_our_metrics(path) : TensorFile::is_ours(path)))
      refuse_to_replace(path);
  }
  if (has(folder, kBestPolicy) && !weights) {
    fail(
        "{} is all that is left of a run's weights, and a new run would lose it. Move it away, "
        "or choose another folder.",
        (folder / kBestPolicy).string());
  }
}

std::string RunFolder::read(const std::filesystem::path& folder, std::string_view name) {
  if (!has(folder, name)) return {};
  std::string bytes = read_file(folder / name, static_cast<std::size_t>(available_memory() / 2));
  if (name == kMetrics) bytes.resize(whole_lines(bytes));
  return bytes;
}

void RunFolder::replace_run(const std::map<std::string, std::string>& files) const {
  require_ours(path_);
  Transaction transaction(path_);
  for (const std::string_view name : kRunFiles) {
    // A program that serves the policy always finds one.
    if (name != kPolicy || !files.contains(std::string(name))) transaction.remove(name);
  }
  for (const auto& [name, bytes] : files) transaction.write(name, bytes);
  transaction.commit();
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
  metrics_ = std::make_unique<File>(path_ / kMetrics, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  metrics_size_ = whole_lines(std::string_view(read(path_, kMetrics)).substr(0, size));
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
