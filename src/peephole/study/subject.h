#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "peephole/run/agent.h"

namespace peephole::study {

/// A trained policy on its task, to be looked into. All three must outlive it.
struct Subject {
  const Policy& policy;
  const Task& task;
  /// `eval.episodes` and `seed` say which episodes are played.
  const Settings& settings;
  /// Called now and then. It may throw Interrupted.
  std::function<void()> check_interrupt = [] {};

  /// Each `stream` has episodes of its own.
  [[nodiscard]] EvaluationOptions episodes(std::size_t count, std::uint64_t stream) const {
    return {.episodes = count,
            .seed = Random(settings.size("seed"), stream).next(),
            .sample = settings.flag("eval.sample"),
            .on_progress = [this](std::size_t /*done*/) { check_interrupt(); }};
  }
  Evaluation play(const EvaluationOptions& options) const {
    return evaluate(policy, task, settings, options);
  }
};

}  // namespace peephole::study
