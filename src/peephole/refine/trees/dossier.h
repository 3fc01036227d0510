#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "peephole/refine/designer.h"
#include "peephole/refine/trees/lexicon.h"
#include "peephole/refine/trees/search.h"

namespace peephole::refine::trees {

/// What a designer is shown about the splits of one tree: its own episodes, and what each split
/// earns on fresh ones. Making it spends budget, and nothing after that bears on the run.
class Dossier {
 public:
  /// All but `tree` must outlive it. `actions` are their names.
  Dossier(Tree tree, Playground& playground, const Vocabulary& vocabulary, const Search& search,
          std::span<const std::string> actions, double until, Random& random);

  /// About the split at `path`. `frame` holds the cuts that are already agreed.
  [[nodiscard]] Proposal proposal(const Path& path, const Tree& frame) const;
  /// What it costs to take one action in place of the split and all under it.
  [[nodiscard]] Estimate gain(const Path& path) const { return gains_.at(path); }
  [[nodiscard]] const Lexicon& lexicon() const { return lexicon_; }

  /// The leaf that takes the node's commonest action.
  [[nodiscard]] Tree leaf_in_place_of(const Path& path) const;
  /// Visits to the node by whether all of `cuts` hold, then by the side of its own cut.
  [[nodiscard]] Crossing crossing(const Path& path, std::span<const Cut> cuts) const;
  /// The node with `cuts` in place of its own, and its sides the way round that agrees best.
  [[nodiscard]] Tree recut(const Path& path, std::span<const Cut> cuts,
                           std::uint32_t& last_fixed) const;
  /// Plays that against one action, off the record. Throws if the cuts divide nothing.
  [[nodiscard]] Preview preview(const Path& path, std::span<const Cut> cuts) const;

 private:
  /// Calls `visit(episode, step)` for each visit to a node.
  template <typename Visit>
  void each_visit(const Path& path, const Visit& visit) const;
  [[nodiscard]] std::string usual_action(const Path& path) const;
  [[nodiscard]] std::vector<Moment> moments(const Path& path) const;

  Tree tree_;
  Playground* playground_;
  const Vocabulary* vocabulary_;
  const Search* search_;
  std::span<const std::string> actions_;
  Lexicon lexicon_;
  std::vector<Episode> episodes_;
  /// Of those episodes, and of the trial of the splits.
  std::vector<std::uint64_t> seeds_, trial_seeds_;
  std::map<Path, Estimate> gains_;
};

}  // namespace peephole::refine::trees
