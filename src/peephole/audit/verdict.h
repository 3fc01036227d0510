#pragma once

#include "peephole/audit/result.h"

namespace peephole::audit {

/// Orders the findings, and sets the verdict, its sentence and `more_units` from the rest.
void decide(Result& result);

/// Turns a result into one that depends on which of two `readings` holds, and so has no finding.
void leave_open(std::vector<Reading> readings, Result& result);

}  // namespace peephole::audit
