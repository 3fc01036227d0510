#include "peephole/audit/records.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"

namespace peephole::audit {
namespace {

/// Whether 64 bits hold every one of `seconds` in these ticks.
bool fit_in_ticks(const std::vector<double>& seconds, std::int64_t ticks_per_second) {
  return std::ranges::none_of(seconds, [&](double value) {
    return std::abs(value) * static_cast<double>(ticks_per_second) > 9.2e18;
  });
}

Series dates_as_series(const Column& column) {
  Series times{column.name, Series::Type::kTime};
  if (!fit_in_ticks(column.values, times.ticks_per_second))
    times.ticks_per_second = Series::kMicroseconds;
  const auto ticks = static_cast<double>(times.ticks_per_second);
  for (const double seconds : column.values) {
    const double whole = std::floor(seconds);
    times.integers.push_back(std::isnan(seconds) ? Series::kMissing
                                                 : (std::llround(whole) * times.ticks_per_second) +
                                                       std::llround((seconds - whole) * ticks));
  }
  return times;
}

/// The codes of a text must be in range.
Series as_series(const Column& column) {
  if (column.kind == Column::Kind::kText) {
    Series names{.name = column.name, .type = Series::Type::kName, .labels = column.labels};
    for (const double code : column.values)
      names.codes.push_back(std::isnan(code) ? Series::kNoCode : static_cast<std::int32_t>(code));
    return names;
  }
  if (column.kind == Column::Kind::kDate && fit_in_ticks(column.values, Series::kMicroseconds))
    return dates_as_series(column);
  return {.name = column.name, .reals = column.values};
}

}  // namespace

std::string Column::text(double value) const {
  if (kind == Kind::kText && !std::isnan(value)) return labels[static_cast<std::size_t>(value)];
  return as_series({name, kind, {value}}).text(0);
}

const Column& Records::column(std::string_view name) const {
  std::vector<std::string> names;
  for (const Column& each : columns) {
    if (each.name == name) return each;
    names.push_back(each.name);
  }
  fail("there is no column \"{}\"; the nearest is \"{}\"", name, nearest(name, names));
}

std::string Records::place(std::size_t row) const { return DataFrame{{}, sources}.place(row); }

void Records::validate() const { static_cast<void>(frame()); }

DataFrame Records::frame() const {
  DataFrame::require_rows(rows());
  DataFrame filled{.sources = sources};
  for (const Column& each : columns) {
    const auto bad = std::ranges::find_if(each.values, [&](double value) {
      return each.kind == Column::Kind::kText &&
             (value < 0 || value >= static_cast<double>(each.labels.size()));
    });
    if (bad != each.values.end()) {
      fail("{}: {} is {}, which is out of range", place(bad - each.values.begin()), each.name,
           *bad);
    }
    filled.columns.push_back(as_series(each));
  }
  filled.validate();
  return filled;
}

}  // namespace peephole::audit
