#include "peephole/audit/records.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"

namespace peephole::audit {

std::string Column::text(double value) const {
  if (std::isnan(value)) return "missing";
  if (kind == Kind::kText) return labels[static_cast<std::size_t>(value)];
  if (kind == Kind::kNumber || std::abs(value) > 1e12) {
    return fmt::format("{:.{}g}", value, std::abs(value) < 1000 ? 7 : 15);
  }
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(value));
  const bool midnight = std::fmod(value, 86'400) == 0;
  return midnight ? fmt::format("{:%Y-%m-%d}", time) : fmt::format("{:%Y-%m-%d %H:%M:%S}", time);
}

const Column& Records::column(std::string_view name) const {
  std::vector<std::string> names;
  for (const Column& each : columns) {
    if (each.name == name) return each;
    names.push_back(each.name);
  }
  fail("there is no column \"{}\"; the nearest is \"{}\"", name, nearest(name, names));
}

std::string Records::place(std::size_t row) const {
  for (const Source& source : sources) {
    if (row < source.rows) return fmt::format("{}, row {}", source.name, source.first_number + row);
    row -= source.rows;
  }
  return fmt::format("row {}", row + 1);
}

void Records::validate() const {
  constexpr std::size_t kMaxRows = 200'000'000;
  if (rows() > kMaxRows) fail("the log has {} rows, and the limit is {}", rows(), kMaxRows);
  std::size_t listed = 0;
  for (const Source& source : sources) listed += source.rows;
  for (const Column& each : columns) {
    if (each.values.size() != (sources.empty() ? rows() : listed)) {
      fail("the column {} differs in length from the rest", each.name);
    }
    const auto bad = std::ranges::find_if(each.values, [&](double value) {
      if (each.kind != Column::Kind::kText) return std::abs(value) > 1e100;
      return value < 0 || value >= static_cast<double>(each.labels.size());
    });
    if (bad != each.values.end()) {
      fail("{}: {} is {}, which is out of range", place(bad - each.values.begin()), each.name,
           *bad);
    }
  }
}

}  // namespace peephole::audit
