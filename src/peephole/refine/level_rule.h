#pragma once

#include "peephole/refine/result.h"

namespace peephole::refine {

/// The observations of a `levels` search as one tree. Where no rule holds, it takes the action of
/// the most visited. Throws if a rule draws its action.
[[nodiscard]] rules::Rule rule_of_levels(const Result& result);

}  // namespace peephole::refine
