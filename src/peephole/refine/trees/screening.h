#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "peephole/refine/trees/trial.h"

namespace peephole::refine::trees {

struct Screening {
  /// For each tree of the trial: what it must gain over the reference.
  std::vector<double> handicaps;
  /// The first challengers, which have done well before, pass the first rung whatever happens.
  std::size_t byes = 0;
  /// Played first, and then by turns with fresh ones.
  std::vector<std::uint64_t> hard_seeds;
};

/// Successive halving until `until` is spent. Returns the challengers, those that lasted longest
/// first. The leads of those are the best of many, so they are biased upwards.
[[nodiscard]] std::vector<std::size_t> screen(Trial& trial, const Screening& screening,
                                              const Playground& playground, double until,
                                              Random& random);

/// Where most `returns` tie at a ceiling, a few seeds of those below it, which alone can show a
/// gain. Otherwise none.
[[nodiscard]] std::vector<std::uint64_t> hard_seeds(const std::map<std::uint64_t, double>& returns,
                                                    Random& random);

}  // namespace peephole::refine::trees
