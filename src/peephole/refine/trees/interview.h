#pragma once

#include <span>
#include <string>
#include <vector>

#include "peephole/refine/result.h"
#include "peephole/refine/trees/dossier.h"

namespace peephole::refine::trees {

/// Asks a designer about each split of a finished tree, from the top down. Only an answer other
/// than the suggestion sends the search on, so no question is spent on a split that would not stay.
class Interview {
 public:
  /// All must outlive it. It narrows `limits` with each answer.
  Interview(Search& search, Playground& playground, const Vocabulary& vocabulary, Limits& limits,
            std::span<const std::string> actions, Random& random);

  /// Returns the tree that the designer agreed to. All its further searches end by `until`.
  [[nodiscard]] Tree run(Tree tree, const Designer& designer, double until);

  [[nodiscard]] std::size_t proposals() const { return proposals_; }
  /// Those that were accepted, whether or not they were merged back later.
  [[nodiscard]] const std::vector<Split>& splits() const { return splits_; }

 private:
  /// Returns whether the answer changed the tree.
  bool ask(const Designer& designer, const Dossier& dossier, const Path& path);
  void accept(const Path& path, Tree node);
  void merge_back(const Tree& start, double until);

  Search& search_;
  Playground& playground_;
  const Vocabulary& vocabulary_;
  Limits& limits_;
  std::span<const std::string> actions_;
  Random& random_;
  Tree tree_;
  std::uint32_t last_fixed_ = 0;
  std::size_t proposals_ = 0;
  std::vector<Split> splits_;
  /// The cuts of each of those.
  std::vector<std::vector<Cut>> cuts_;
  /// By slot.
  std::map<std::uint32_t, std::size_t> refusals_;
};

}  // namespace peephole::refine::trees
