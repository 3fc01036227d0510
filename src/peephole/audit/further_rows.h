#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "peephole/audit/options.h"
#include "peephole/audit/result.h"
#include "peephole/log/data_frame.h"

namespace peephole::audit {

/// The columns that the result's rules read, if further rows could make its figures surer. They
/// cannot without propensities or `randomized`, where the models' errors would stay as they are,
/// nor for a dose, whose levels belong to the rows that were audited.
[[nodiscard]] std::optional<std::vector<std::string>> further_columns(const Result& result);

/// For a log that is too long for memory, of which `result` audited a random part. Pools its
/// effects and its rules' gains with those on another part, which must hold other units. `frame`
/// needs only `further_columns` and the columns that have a role. No candidate is tested on it.
void add_further_rows(DataFrame frame, const Options& options, Result& result,
                      const std::function<void()>& check_interrupt = {});

}  // namespace peephole::audit
