#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "peephole/refine/representation.h"
#include "peephole/refine/trees/tree.h"

namespace peephole::refine::trees {

/// Features in levels, in which one tree's cuts are Questions. They are the task's own, with a new
/// edge at each threshold, and then one for each sum, difference or piece of the past.
class Lexicon {
 public:
  /// `vocabulary` must outlive it.
  Lexicon(const Tree& tree, const Vocabulary& vocabulary);

  [[nodiscard]] const std::vector<Feature>& features() const { return features_; }
  [[nodiscard]] State state(Row row) const;
  [[nodiscard]] Question question(const Cut& cut) const;
  /// Throws for a set of several whole states, which no tree of cuts spells briefly.
  [[nodiscard]] std::vector<Cut> cuts(const Question& question) const;
  /// The conditions on the way to a node, with those on one set of labels joined.
  [[nodiscard]] Observation observation(const Tree& tree, const Path& path) const;

 private:
  [[nodiscard]] std::size_t place_of(Column column) const;

  const Vocabulary* vocabulary_;
  std::vector<Feature> features_;
  std::vector<Column> columns_;
};

/// What the cuts' no says, and what their yes does.
[[nodiscard]] std::array<std::string, 2> statements_of(std::span<const Cut> cuts,
                                                       const Vocabulary& vocabulary);

}  // namespace peephole::refine::trees
