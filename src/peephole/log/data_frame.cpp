#include "peephole/log/data_frame.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"

namespace peephole {

const Series& DataFrame::column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Series::name);
  if (found != columns.end()) return *found;
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Series::name);
  fail("there is no column \"{}\"; the nearest is \"{}\"", name, nearest(name, names));
}

std::string DataFrame::place(std::size_t row) const {
  for (const Source& source : sources) {
    if (row < source.rows) return fmt::format("{}, row {}", source.name, source.first_number + row);
    row -= source.rows;
  }
  return fmt::format("row {}", row + 1);
}

bool DataFrame::blank(std::size_t row) const {
  return std::ranges::all_of(columns, [&](const Series& each) { return each.missing(row); });
}

DataFrame DataFrame::at(std::span<const std::uint32_t> rows) const {
  DataFrame part{.sources = sources};
  for (const Series& each : columns) part.columns.push_back(each.at(rows));
  std::size_t end = 0;
  for (Source& source : part.sources) {
    end += source.rows;
    source.rows = static_cast<std::size_t>(std::ranges::lower_bound(rows, end) - rows.begin());
    rows = rows.subspan(source.rows);
  }
  return part;
}

void DataFrame::validate() const {
  require_rows(rows());
  std::size_t length = sources.empty() ? rows() : 0;
  for (const Source& source : sources) length += source.rows;
  for (const Series& each : columns) {
    const std::size_t other =
        each.type == Series::Type::kName ? each.codes.size() : each.integers.size();
    const std::size_t own = each.type == Series::Type::kReal ? each.reals.size() : other;
    if (own != length || each.size() != length ||
        (!each.reals.empty() && each.reals.size() != length))
      fail("the column {} differs in length from the rest", each.name);
    if (each.ticks_per_second != Series::kNanoseconds &&
        each.ticks_per_second != Series::kMicroseconds)
      fail("the times of {} must be in nanoseconds or microseconds", each.name);
    const auto require = [&](const auto& values, const auto& in_range) {
      const auto bad = std::ranges::find_if_not(values, in_range);
      if (bad == values.end()) return;
      fail("{}: {} is {}, which is out of range", place(bad - values.begin()), each.name, *bad);
    };
    require(each.reals, [](double value) { return !(std::abs(value) > 1e100); });
    require(each.codes, [&](std::int32_t code) {
      return code >= Series::kNoCode && code < std::ssize(each.labels);
    });
  }
}

void DataFrame::require_rows(std::size_t rows) {
  if (rows > kMaxRows)
    fail("the log has at least {} rows, and the limit is {}. Give a part of it.", rows, kMaxRows);
}

}  // namespace peephole
