#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/refine/trees/cut_search.h"

namespace peephole::refine::trees {

/// Fits trees to rows in which each action has a cost, whoever put it there. The best tree of a
/// size is NP-hard to find, so it grows one greedily and improves it by local search.
class Fitter {
 public:
  /// A tree may have `leaves`, and each unit of its `length` costs `price`.
  struct Size {
    std::size_t leaves = 1;
    double price = 0;
  };

  /// All must outlive it. `costs` has a row for each of the table's, and no negative value.
  Fitter(const BinnedRows& table, Matrix<const float> costs, const Vocabulary& vocabulary,
         const Limits& limits, Random& random);

  /// Keeps the cuts of `tree`, and adds more or prunes it to that size.
  [[nodiscard]] Tree resized(Tree tree, Size size);
  /// Changes one random node: regrows all under it from a good first cut, or moves its cut to suit
  /// its two sides (tree alternating optimisation). The result may be worse.
  [[nodiscard]] Tree altered(Tree tree, Size size);
  /// `resized`, and then the alterations that lower the cost, until about `effort` more is done.
  [[nodiscard]] Tree fit(Tree tree, Size size, double effort);

  /// The cells of the table that it has read.
  [[nodiscard]] double effort() const { return effort_; }

 private:
  using Rows = std::vector<std::uint32_t>;

  [[nodiscard]] Rows rows_at(const Tree& tree, const Path& path) const;
  [[nodiscard]] std::array<Rows, 2> divided(const Rows& rows, const Cut& cut) const;
  /// With `loosely`, one of the best few columns at random.
  std::optional<ScoredCut> choose_cut(const Rows& rows, Matrix<const float> costs,
                                      Criterion criterion, std::uint32_t slot, bool loosely);
  std::optional<ScoredCut> choose_cut(const Rows& rows, std::uint32_t slot, bool loosely);
  void grow(Tree& tree, const Rows& rows, std::uint32_t slot, Size size);
  void recut(Tree& node, const Rows& rows, std::uint32_t slot);
  /// Gives each leaf its cheapest action, and merges back splits down to `size`.
  void prune(Tree& tree, const Rows& rows, Size size);
  [[nodiscard]] double cost(const Tree& tree, Size size) const;

  const BinnedRows& table_;
  Matrix<const float> costs_;
  const Vocabulary& vocabulary_;
  const Limits& limits_;
  Random& random_;
  Table<float> gathered_;
  double effort_ = 0;
};

}  // namespace peephole::refine::trees
