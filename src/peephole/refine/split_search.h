#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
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

using SideRows = std::array<std::vector<std::size_t>, 2>;

/// A few rows of one observation from each side, spread evenly over the log.
[[nodiscard]] SideRows sample_rows(const Log& log, const View& view, std::uint32_t observation,
                                   const std::function<bool(std::size_t row)>& on_second_side);

/// A way to divide one observation. Its second side is the last row of the comparison's policy.
struct Candidate {
  std::uint32_t observation = 0;
  Comparison comparison;
  std::vector<Example> examples;
  std::vector<Question> suggestions;
  /// Where the sides are labels on rows. Otherwise the first suggestion tells them apart.
  std::optional<SideRows> rows;
};

/// A model's optimism also asks for the splits that only open a way to explore. Without them the
/// maze's cheese is never found.
[[nodiscard]] inline Outlook outlook_for_splits(const Config& config) {
  return config.evaluator == Config::Evaluator::kTree ? Outlook::kPlain : Outlook::kOptimistic;
}

/// The check for a split: the candidates that are worth proposing, the best first.
[[nodiscard]] std::vector<Candidate> find_splits(const Evidence& evidence, Evaluator& evaluator,
                                                 const TabularPolicy& last, const Config& config,
                                                 Random& random);

}  // namespace peephole::refine
