#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "peephole/audit/decisions.h"
#include "peephole/audit/result.h"

namespace peephole::audit {

/// A column with more different texts is taken for an id.
constexpr std::size_t kMaxTexts = 1000;

/// Throws if a column has two roles that exclude each other, or a number is out of range.
void check_options(const DataFrame& frame, const Options& options);

/// Those of `columns` that are candidates. Throws if they are too many, which a reader can thus
/// find out from a header.
[[nodiscard]] std::set<std::string> candidate_names(std::span<const std::string> columns,
                                                    const Options& options);

/// The columns to test, in the order of their names. Those left out get a note in `result`.
[[nodiscard]] std::vector<Variable> spare_columns(const DataFrame& frame, const Options& options,
                                                  const Decisions& log, std::size_t threads,
                                                  Result& result);

}  // namespace peephole::audit
