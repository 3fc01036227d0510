#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace peephole {

/// The value of a text that spells a number.
struct Numeral {
  /// The nearest double. It is never infinite, and NaN only for a spelling of NaN.
  double real = 0;
  /// If it is only digits and a sign, and fits.
  std::optional<std::int64_t> integer;

  /// Takes a sign, an exponent, and underscores between digits. `decimal` is '.' or ','.
  [[nodiscard]] static std::optional<Numeral> parse(std::string_view text, char decimal);
  /// 1 for true or yes, and 0 for false or no, in any letter case.
  [[nodiscard]] static std::optional<Numeral> parse_flag(std::string_view text);
};

/// Seconds, written as digits with or without a fraction, as exact nanoseconds if they are.
[[nodiscard]] std::optional<std::int64_t> parse_nanoseconds(std::string_view seconds, char decimal);

[[nodiscard]] bool all_digits(std::string_view text);
/// Whether they differ at most in the case of ASCII letters.
[[nodiscard]] bool same_word(std::string_view first, std::string_view second);

}  // namespace peephole
