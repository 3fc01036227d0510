// Any bytes must give an Error, or a model that can be played.
#include <cstdlib>

#include "peephole/core/error.h"
#include "peephole/tasks/pomdp/model_task.h"
#include "peephole/tasks/pomdp/parser.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace peephole;
  pomdp::Model model;
  try {
    model = pomdp::parse({bytes, size}, "input");
  } catch (const Error&) {
    return 0;
  }
  const Task task = pomdp::model_task(std::move(model), "input");
  Settings settings(task.parameters);
  settings.set("task.reveal", true);
  const auto env = task.make(settings, 1);
  Batch batch(env->spaces(), 1);
  env->reset(std::vector<std::uint64_t>{1}, batch);
  Table<float> action(1, 1);
  for (std::size_t step = 0; step < 8; ++step) {
    action[0][0] = static_cast<float>(step % task.actions.size());
    env->step(action, batch);
    if (!env->spaces().fault_in_observation(batch.observations[0]).empty()) std::abort();
  }
  return 0;
}
