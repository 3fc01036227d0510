#pragma once

#include "peephole/audit/result.h"

namespace peephole::audit {

/// Orders the findings, and sets the verdict, its sentence and `more_units` from the rest.
void decide(Result& result);

}  // namespace peephole::audit
