#include "peephole/env/task.h"

#include <fmt/format.h>

#include "peephole/core/error.h"

namespace peephole {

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
