#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "peephole/refine/designer.h"
#include "peephole/refine/evaluator.h"
#include "peephole/refine/representation.h"

namespace peephole::refine {

/// All that is known when a split is looked for.
struct Evidence {
  const Log& log;
  /// By their numbers in the log.
  std::span<const State> states;
  std::span<const Feature> features;
  const Representation& representation;
};

/// A way to divide one observation. Its second side is the last row of the comparison's policy.
struct Candidate {
  std::uint32_t observation = 0;
  Comparison comparison;
  std::vector<Example> examples;
  std::vector<Question> suggestions;
};

/// The check for a split: the candidates that are worth proposing, the best first.
[[nodiscard]] std::vector<Candidate> find_splits(const Evidence& evidence, Evaluator& evaluator,
                                                 const TabularPolicy& last, const Config& config,
                                                 Random& random);

}  // namespace peephole::refine
