#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "peephole/audit/inference/scores.h"
#include "peephole/audit/inference/tree_search.h"
#include "peephole/audit/options.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// Fits trees to one outcome's scores, and values them on units that they have not seen.
class RuleSearch {
 public:
  /// Fits the baseline: the best tree on the observation alone. The arguments must outlive it.
  RuleSearch(const DataFrame& frame, const Options& options, const Scores& scores, JobRunner run);

  /// The best trees on the observation and these. Returns the number that it had no time for,
  /// which are those whose best single cut is worth least.
  std::size_t search(std::span<const Piece> candidates);

  [[nodiscard]] const Scores& scores() const { return scores_; }
  [[nodiscard]] const Tree& baseline() const { return baselines_.back(); }
  /// The rest is for after `search`.
  [[nodiscard]] const Tree& tree() const { return trees_.back(); }
  /// For a step, the action of a tree that has seen only earlier parts of the units, if there is
  /// one. Unlike cross-validation, that never uses two rows to judge each other.
  [[nodiscard]] std::optional<std::size_t> foreseen(std::size_t step) const;
  /// Of "those trees earn no more than the baselines that have seen the same".
  [[nodiscard]] double p() const;
  /// The tree or else the baseline, with what it earns.
  [[nodiscard]] Recommendation recommendation(bool with_candidates) const;

 private:
  void add_columns(std::span<const Piece> pieces);
  [[nodiscard]] std::vector<const RuleColumn*> all_columns() const;
  [[nodiscard]] Trees fitted(std::span<const RuleColumn* const> columns) const;
  void move_cut(Tree& tree, std::size_t place, unsigned parts) const;
  [[nodiscard]] double held_out(const Trees& trees, std::size_t step) const;

  const DataFrame& frame_;
  const Options& options_;
  const Scores& scores_;
  const Decisions& log_;
  JobRunner run_;
  TreeSample sample_;
  /// Those of the observation come first.
  std::deque<std::optional<RuleColumn>> columns_;
  Trees baselines_;
  Trees trees_;
};

}  // namespace peephole::audit
