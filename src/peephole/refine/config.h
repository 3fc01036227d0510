#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "peephole/core/settings.h"
#include "peephole/env/task.h"

namespace peephole::refine {

/// Every setting of `refine` on this task.
[[nodiscard]] std::vector<Setting> declared_settings(const Task& task);

/// The defaults, those of the task and of the method, then `overrides`.
[[nodiscard]] Settings configure(const Task& task, const Overrides& overrides);

/// The settings, which `declared_settings` explains, as plain values.
struct Config {
  enum class Evaluator : std::uint8_t { kFeatures, kHistory, kTree };
  enum class Splits : std::uint8_t { kFeatures, kLatent, kViterbi, kRandom, kNone };

  explicit Config(const Settings& settings);

  std::size_t episodes;
  std::uint64_t seed;
  std::size_t threads;
  Evaluator evaluator;
  Splits splits;
  std::string start;
  std::size_t every;
  std::size_t max_splits;
  double min_gain;
  bool ask_again;
  bool merge;
  double gamma;
  double pseudo_count;
  std::size_t restarts;
  double bonus;
  double threshold;
  std::size_t bootstrap;
  std::size_t final_episodes;
  std::size_t steps;
  std::size_t max_rules;
  double price;
};

}  // namespace peephole::refine
