#pragma once

#include <vector>

#include "peephole/refine/trees/playground.h"

namespace peephole::refine::trees {

/// Challengers from one step of policy iteration. It plays `tree` with some random actions until
/// `until` is spent, and fits trees to their advantages over an additive model of the return. That
/// assumes nothing Markov, so it can find a piece of the past, but it sees only gains that follow
/// soon from a single action.
[[nodiscard]] std::vector<Tree> fits_to_advantages(const Tree& tree, Playground& playground,
                                                   const Vocabulary& vocabulary,
                                                   const Limits& limits, double gamma, double until,
                                                   Random& random);

}  // namespace peephole::refine::trees
