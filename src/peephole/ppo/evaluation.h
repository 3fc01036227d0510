#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "peephole/env/env.h"
#include "peephole/policy/policy.h"

namespace peephole {

struct EvaluationOptions {
  std::size_t episodes = 100;
  std::uint64_t seed = 0;
  /// Whether actions are drawn as in training. If not, the likeliest is taken.
  bool sample = false;
  /// An episode longer than this is an error, so that a task with no time limit cannot hang.
  std::uint64_t max_steps = 1'000'000;
  /// Called every few steps with the episodes finished. It may throw Interrupted.
  std::function<void(std::size_t)> on_progress;
};

struct Evaluation {
  std::vector<double> returns;
  double mean_return = 0;
  /// Student's 95% interval for the mean. NaN from one episode.
  std::array<double, 2> interval{};
  double mean_length = 0;
};

/// Plays whole episodes, with the memory carried and the normaliser frozen. Each copy plays a set
/// number, since taking the first to end would favour short ones.
[[nodiscard]] Evaluation evaluate(const Policy& policy, std::unique_ptr<Env> env,
                                  const EvaluationOptions& options);

/// Student's 95% interval for the mean of independent values. NaN from fewer than two.
[[nodiscard]] std::array<double, 2> mean_interval(std::span<const double> values);

}  // namespace peephole
