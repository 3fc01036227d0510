#pragma once

#include "peephole/refine/trees/tree.h"
#include "peephole/rules/rule.h"

namespace peephole::refine::trees {

/// The same tree as it is saved and deployed. Its columns have the names that `record` gives them.
[[nodiscard]] rules::Rule rule_of(const Tree& tree, const Vocabulary& vocabulary);

}  // namespace peephole::refine::trees
