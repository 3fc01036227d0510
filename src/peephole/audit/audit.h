#pragma once

#include <functional>

#include "peephole/audit/records.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// Asks of a log whether any column, memory or hidden state changes the best action. A test
/// certifies each finding, and a model then ranks them. It assumes that units are independent, and
/// that the logger chose its actions by nothing that the propensities or the columns leave out.
/// `check_interrupt` is called now and then on the calling thread, and may throw Interrupted.
/// Rows in which everything is missing are passed over.
[[nodiscard]] Result run_on(const DataFrame& frame, const Options& options,
                            const std::function<void()>& check_interrupt = {});

/// The same, on `records.frame()`.
[[nodiscard]] Result run(const Records& records, const Options& options,
                         const std::function<void()>& check_interrupt = {});

}  // namespace peephole::audit
