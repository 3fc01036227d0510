#pragma once

#include <string>
#include <vector>

#include "peephole/log/data_frame.h"
#include "peephole/rules/rule.h"

namespace peephole::rules {

/// A piece of a column's past, for each row of `frame`. It is missing while it is blank, and in
/// rows that `order` leaves out. A missing value adds nothing to a sum.
[[nodiscard]] Series read_piece(const DataFrame& frame, const Ordering& order, const Term& term);

/// The names column "recommended": the rule's action for each row. A rule that reads the past puts
/// the rows in order by `rule.order`, and without episodes takes each source for one. `warnings`
/// get the names that the rule has never seen. Throws if a column is absent or of the wrong type.
[[nodiscard]] Series apply(const Rule& rule, const DataFrame& frame,
                           std::vector<std::string>& warnings);

}  // namespace peephole::rules
