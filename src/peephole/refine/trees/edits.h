#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/refine/trees/tree.h"

// Challengers that are made with no idea of what an action is worth.
namespace peephole::refine::trees {

/// In each slot, one cut in the middle of `rows`: for each of `columns`, with pairs of actions.
[[nodiscard]] std::vector<Tree> stumps(std::span<const Column> columns, Matrix<const float> rows,
                                       const Vocabulary& vocabulary, const Limits& limits,
                                       Random& random);

/// `tree` with one random change, placed among the `rows` that it meets: a moved or another cut,
/// another action, a new rule at one or both ends of a column, or a split merged back. It may break
/// the Limits, or change nothing.
[[nodiscard]] Tree edited(Tree tree, Matrix<const float> rows, std::span<const Column> columns,
                          const Vocabulary& vocabulary, Random& random);

/// `tree` with one side in place of a split, for each side of each split that is not fixed.
[[nodiscard]] std::vector<Tree> merges(const Tree& tree);

}  // namespace peephole::refine::trees
