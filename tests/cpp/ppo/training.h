#pragma once

#include <memory>

#include "peephole/ppo/trainer.h"
#include "peephole/tasks/builtin.h"
#include "scripted_task.h"
#include "test_seed.h"

namespace peephole {

using Action = std::span<const float>;

inline std::unique_ptr<Trainer> trained(const Task& task, const Overrides& overrides, int updates,
                                        std::size_t threads = 1) {
  auto trainer =
      std::make_unique<Trainer>(task, small_settings(task, overrides), 1 + test_seed(), threads);
  for (int update = 0; update < updates; ++update) {
    trainer->iterate(static_cast<double>(update) / updates);
  }
  return trainer;
}

inline Task builtin(const char* id) { return find_task(builtin_tasks(), id); }

inline Task one_step(const Part& action, const std::function<float(Action)>& reward) {
  return scripted(
      {.action = action, .outcome = [=](int, Action a) { return Outcome{reward(a), true}; }});
}

}  // namespace peephole
