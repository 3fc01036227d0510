#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace peephole {

/// A typed column. Its type says which one of `reals`, `integers` and `codes` holds the values.
struct Series {
  enum class Type : std::uint8_t { kReal, kInteger, kTime, kName };

  /// A missing integer, time or key. A missing real is NaN.
  static constexpr std::int64_t kMissing = std::numeric_limits<std::int64_t>::min();
  /// A missing name.
  static constexpr std::int32_t kNoCode = -1;
  static constexpr std::int64_t kNanoseconds = 1'000'000'000;
  static constexpr std::int64_t kMicroseconds = 1'000'000;

  std::string name;
  Type type = Type::kReal;
  /// A time may have these too: its seconds as the reader rounded them. The checksum in a
  /// designer's saved answers depends on their last bit.
  std::vector<double> reals;
  /// Integers, or times in ticks since 1970.
  std::vector<std::int64_t> integers;
  /// Names, as places in `labels`.
  std::vector<std::int32_t> codes;
  /// Their order is the order of the names.
  std::vector<std::string> labels;
  /// Microseconds are for a column that goes outside the years 1678 to 2261, as 9999-12-31 does.
  std::int64_t ticks_per_second = kNanoseconds;

  [[nodiscard]] std::size_t size() const {
    return std::max({reals.size(), integers.size(), codes.size()});
  }
  [[nodiscard]] bool numeric() const { return type == Type::kReal || type == Type::kInteger; }
  [[nodiscard]] bool missing(std::size_t row) const { return key(row) == kMissing; }

  /// Keys are equal, and in order, exactly as the values are, whatever the type.
  [[nodiscard]] std::int64_t key(std::size_t row) const {
    if (type == Type::kReal) return std::isnan(reals[row]) ? kMissing : key_of(reals[row]);
    if (type == Type::kName) return codes[row] == kNoCode ? kMissing : codes[row];
    return integers[row];
  }
  /// For arithmetic, as it may round: a time gives seconds, to the microsecond, and a name its
  /// code. NaN where missing.
  [[nodiscard]] double number(std::size_t row) const;
  /// As a person would write the value that has this key.
  [[nodiscard]] std::string text_of(std::int64_t key) const;
  [[nodiscard]] std::string text(std::size_t row) const { return text_of(key(row)); }

  [[nodiscard]] Series at(std::span<const std::uint32_t> rows) const;
  /// The same values as names, in the same order.
  [[nodiscard]] Series as_names() const;
  void set_missing(std::size_t row);

 private:
  /// A double's bits are a sign and a magnitude, and magnitudes are in the order of their bits.
  static std::int64_t key_of(double real) {
    const auto magnitude = std::bit_cast<std::int64_t>(std::abs(real));
    return real < 0 ? -magnitude : magnitude;
  }
};

}  // namespace peephole
