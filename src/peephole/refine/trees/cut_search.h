#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "peephole/refine/trees/binned_rows.h"

namespace peephole::refine::trees {

/// What a group of rows costs, given the total cost of each action in it.
enum class Criterion : std::uint8_t {
  /// That of the cheapest action.
  kLeast,
  /// 1 / sum(1 / cost), which for two actions is Gini's impurity. Unlike the least cost it falls at
  /// a cut that only prepares the next.
  kHarmonic
};

struct ScoredCut {
  Cut cut;
  /// The cost that it saves.
  double gain = 0;
};

/// The best cut of one column, if any saves cost. `costs` has a row for each of `rows`, and no
/// negative value. A cut's complexity counts against its gain by a share.
[[nodiscard]] std::optional<ScoredCut> best_cut(const BinnedRows::Bins& bins,
                                                std::span<const std::uint32_t> rows,
                                                Matrix<const float> costs, Criterion criterion,
                                                const Vocabulary& vocabulary);

}  // namespace peephole::refine::trees
