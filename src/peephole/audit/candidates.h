#pragma once

#include <vector>

#include "peephole/audit/decisions.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// A column with more different texts is taken for an id.
constexpr std::size_t kMaxTexts = 1000;

/// Throws if a column has two roles that exclude each other, or a number is out of range.
void check_options(const Records& records, const Options& options);

/// The columns to test, in the order of their names. Those left out get a note in `result`.
[[nodiscard]] std::vector<Variable> spare_columns(const Records& records, const Options& options,
                                                  const Decisions& log, std::size_t threads,
                                                  Result& result);

}  // namespace peephole::audit
