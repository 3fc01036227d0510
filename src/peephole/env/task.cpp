#include "peephole/env/task.h"

#include <fmt/format.h>

#include "peephole/core/error.h"

namespace peephole {

Setting reveal_setting(std::string_view hidden) {
  return {"task.reveal", false, fmt::format("Whether the observation also holds {}", hidden)};
}

Task find_task(std::span<const Task> tasks, std::string_view id) {
  std::vector<std::string> ids;
  for (const Task& task : tasks) {
    if (task.id == id) return task;
    ids.push_back(task.id);
  }
  fail("unknown task \"{}\"; the nearest is \"{}\" (there are {})", id, nearest(id, ids),
       fmt::join(ids, ", "));
}

}  // namespace peephole
