#pragma once

#include "peephole/env/task.h"

namespace peephole {

/// One item under periodic review, with Poisson demand, backorders, and orders of whole cases that
/// arrive after a lead time and are not shown. Its baseline is the best base-stock policy.
[[nodiscard]] Task inventory_task();

}  // namespace peephole
