#include "peephole/log/series.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

namespace peephole {
namespace {

std::int64_t floor_divided(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

double seconds_of(std::int64_t ticks, std::int64_t ticks_per_second) {
  const std::int64_t micro = floor_divided(ticks, ticks_per_second / Series::kMicroseconds);
  const std::int64_t milli = floor_divided(micro, 1000);
  return (static_cast<double>(milli) / 1e3) + (static_cast<double>(micro - (milli * 1000)) / 1e6);
}

std::string real_text(double value) {
  return fmt::format("{:.{}g}", value, std::abs(value) < 1000 ? 7 : 15);
}

std::string time_text(double seconds) {
  if (std::abs(seconds) > 1e12) return real_text(seconds);
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(seconds));
  const bool midnight = std::fmod(seconds, 86'400) == 0;
  return midnight ? fmt::format("{:%Y-%m-%d}", time) : fmt::format("{:%Y-%m-%d %H:%M:%S}", time);
}

template <typename T>
std::vector<T> picked(const std::vector<T>& values, std::span<const std::uint32_t> rows) {
  if (values.empty()) return {};
  std::vector<T> part(rows.size());
  std::ranges::transform(rows, part.begin(), [&](std::uint32_t row) { return values[row]; });
  return part;
}

}  // namespace

double Series::number(std::size_t row) const {
  if (type == Type::kReal) return reals[row];
  const std::int64_t value = key(row);
  if (value == kMissing) return std::numeric_limits<double>::quiet_NaN();
  if (type != Type::kTime) return static_cast<double>(value);
  return reals.empty() ? seconds_of(value, ticks_per_second) : reals[row];
}

std::string Series::text_of(std::int64_t key) const {
  if (key == kMissing) return "missing";
  if (type == Type::kName) return labels[static_cast<std::size_t>(key)];
  if (type == Type::kInteger) return std::to_string(key);
  if (type == Type::kTime) return time_text(seconds_of(key, ticks_per_second));
  return real_text(key < 0 ? -std::bit_cast<double>(-key) : std::bit_cast<double>(key));
}

Series Series::at(std::span<const std::uint32_t> rows) const {
  return {name,
          type,
          picked(reals, rows),
          picked(integers, rows),
          picked(codes, rows),
          labels,
          ticks_per_second};
}

Series Series::as_names() const {
  if (type == Type::kName) return *this;
  std::vector<std::int64_t> keys;
  for (std::size_t row = 0; row < size(); ++row) {
    if (!missing(row)) keys.push_back(key(row));
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  Series named{.name = name, .type = Type::kName, .codes = std::vector(size(), kNoCode)};
  for (const std::int64_t each : keys) named.labels.push_back(text_of(each));
  for (std::size_t row = 0; row < size(); ++row) {
    if (missing(row)) continue;
    named.codes[row] =
        static_cast<std::int32_t>(std::ranges::lower_bound(keys, key(row)) - keys.begin());
  }
  return named;
}

void Series::set_missing(std::size_t row) {
  if (type == Type::kReal) {
    reals[row] = std::numeric_limits<double>::quiet_NaN();
  } else if (type == Type::kName) {
    codes[row] = kNoCode;
  } else {
    integers[row] = kMissing;
  }
}

}  // namespace peephole
