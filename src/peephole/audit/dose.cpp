#include "peephole/audit/dose.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "peephole/audit/variable.h"
#include "peephole/core/error.h"

namespace peephole::audit {

bool looks_like_a_dose(const Series& action, std::span<const std::uint32_t> rows,
                       std::size_t most) {
  if (action.type != Series::Type::kReal) return false;
  std::set<double> values;
  for (std::size_t place = 0; place < rows.size() && values.size() <= most; ++place)
    values.insert(action.reals[rows[place]]);
  return values.size() > most && std::ranges::any_of(rows, [&](std::uint32_t row) {
           return action.reals[row] > std::floor(action.reals[row]);
         });
}

Series dose_levels(const Series& action, std::span<const std::uint32_t> rows, std::size_t levels) {
  constexpr std::size_t kMinRows = 30;
  if (!action.numeric()) fail("--levels needs a number as the action, and {} is none", action.name);
  if (rows.size() < kMinRows * levels) {
    fail("the log has {} decisions, and {} levels of {} need at least {}. Try fewer --levels.",
         rows.size(), levels, action.name, kMinRows * levels);
  }
  const Variable dose = variable_of(action, rows, {.most_values = levels, .bins = levels});
  Series named{.name = action.name,
               .type = Series::Type::kName,
               .codes = std::vector(action.size(), Series::kNoCode)};
  std::vector<std::int64_t> least = dose.keys;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const std::size_t level = dose.levels[place];
    named.codes[rows[place]] = static_cast<std::int32_t>(level);
    least[level] = std::min(least[level], action.key(rows[place]));
  }
  for (std::size_t level = 0; level < dose.count(); ++level) {
    named.labels.push_back(least[level] == dose.keys[level]
                               ? dose.tops[level]
                               : action.text_of(least[level]) + " to " + dose.tops[level]);
  }
  return named;
}

}  // namespace peephole::audit
