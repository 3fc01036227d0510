#pragma once

#include "peephole/refine/evaluator.h"
#include "peephole/refine/policy_search.h"

namespace peephole::refine {

/// Searches `model`, which has counted `log`. An optimist's imagined visits earn the greatest
/// reward so far for ever. To a plain outlook, only an untried action differs: it earns the least.
[[nodiscard]] PolicySearch search_in(const TabularModel& model, const Log& log,
                                     const Config& config, Outlook outlook);

}  // namespace peephole::refine
