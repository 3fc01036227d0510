#include "peephole/run/task_file.h"

#include <fmt/core.h>

#include <cstdint>
#include <vector>

#include "peephole/core/files.h"
#include "peephole/core/memory.h"

namespace peephole {

TaskFile TaskFile::of(const std::string& id) {
  TaskFile file{.id = id};
  std::error_code absent;
  if (!file.id.is_absolute() || !std::filesystem::is_regular_file(file.id, absent)) return file;
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char byte : read_file(file.id, static_cast<std::size_t>(available_memory() / 2)))
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  file.checksum = fmt::format("{:016x}", hash);
  return file;
}

bool TaskFile::matches(const std::filesystem::path& other) const {
  const std::string found = of(other).checksum;
  if (!id.is_absolute() || found.empty()) return false;
  const std::string wanted = checksum.empty() ? of(id).checksum : checksum;
  return wanted.empty() ? id.filename() == other.filename() : found == wanted;
}

std::filesystem::path TaskFile::find_near(const std::filesystem::path& run) const {
  std::vector<std::filesystem::path> endings = {id.filename()};
  for (auto above = id.parent_path(); above.has_relative_path(); above = above.parent_path())
    endings.push_back(above.filename() / endings.back());
  std::vector<std::filesystem::path> found;
  for (auto folder = std::filesystem::absolute(run).lexically_normal();;
       folder = folder.parent_path()) {
    for (const std::filesystem::path& ending : endings) {
      if (matches(folder / ending)) found.push_back(folder / ending);
    }
    if (!folder.has_relative_path()) break;
  }
  for (const std::filesystem::path& other : found) {
    if (of(other).checksum != of(found.front()).checksum) return id;
  }
  return found.empty() ? id : found.front();
}

}  // namespace peephole
