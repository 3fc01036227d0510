#pragma once

#include <map>
#include <optional>
#include <vector>

#include "peephole/refine/trees/state_counts.h"
#include "peephole/refine/trees/trial.h"

namespace peephole::refine::trees {

/// The best tree that is known for each number of rules.
using BySize = std::map<std::size_t, Tree>;

/// Numbers of rules, about a third apart, from above the frame's up to the most allowed.
[[nodiscard]] std::vector<std::size_t> ladder_of_sizes(const Limits& limits);

/// Finds and values trees in a table of a task's discrete states. It learns from some episodes, and
/// values on the others.
class StateModel {
 public:
  /// `vocabulary` must outlive it.
  StateModel(StateCounts counts, const Vocabulary& vocabulary, double gamma);

  /// Simulated annealing on the exact value, less `price` of the rules' worth for each doubling of
  /// their length. Its moves are random edits, and fits to what each action loses.
  [[nodiscard]] BySize search(const Limits& limits, double price, Random& random) const;

  /// On the held-out episodes, with the jackknife's error. Nothing if a tree reads more than the
  /// model's states.
  [[nodiscard]] std::optional<Estimate> lead(const Tree& tree, const Tree& reference) const;
  /// Whether the features are all in the table, and leave nothing to chance.
  [[nodiscard]] bool exact() const { return counts_.exact() && vocabulary_->all_discrete(); }
  [[nodiscard]] Matrix<const float> rows() const { return counts_.rows(); }

 private:
  [[nodiscard]] bool knows(Column column) const;
  [[nodiscard]] bool knows(const Tree& tree) const;

  StateCounts counts_;
  const Vocabulary* vocabulary_;
  double gamma_;
  Dynamics learned_;
  /// From all held-out folds, and then without each in turn.
  std::vector<Dynamics> held_out_;
};

}  // namespace peephole::refine::trees
