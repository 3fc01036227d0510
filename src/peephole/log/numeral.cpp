#include "peephole/log/numeral.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

namespace peephole {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

std::optional<Numeral> parse_plain(std::string_view text) {
  const auto real = whole_text_as<double>(text);
  if (!real || std::isinf(*real)) return std::nullopt;
  auto integer = whole_text_as<std::int64_t>(text);
  // The least integer marks a missing one, and no integer is -0.
  if (integer == std::numeric_limits<std::int64_t>::min() || (integer == 0 && text[0] == '-'))
    integer.reset();
  return Numeral{*real, integer};
}

}  // namespace

std::optional<Numeral> Numeral::parse(std::string_view text, char decimal) {
  if (decimal == '.') {
    if (const auto plain = parse_plain(text)) return plain;
  }
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string plain;
  for (std::size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '.' && decimal != '.') return std::nullopt;
    const bool grouping = letter == '_' && place > 0 && place + 1 < text.size() &&
                          is_digit(text[place - 1]) && is_digit(text[place + 1]);
    if (!grouping) plain += letter == decimal ? '.' : letter;
  }
  return parse_plain(plain);
}

std::optional<Numeral> Numeral::parse_flag(std::string_view text) {
  if (same_word(text, "true") || same_word(text, "yes")) return Numeral{1, 1};
  if (same_word(text, "false") || same_word(text, "no")) return Numeral{0, 0};
  return std::nullopt;
}

std::optional<std::int64_t> parse_nanoseconds(std::string_view seconds, char decimal) {
  constexpr std::size_t kPlaces = 9;
  const std::size_t mark = std::min(seconds.find(decimal), seconds.size());
  std::string fraction(seconds.substr(std::min(mark + 1, seconds.size())));
  if (fraction.find_first_not_of('0', kPlaces) != std::string::npos) return std::nullopt;
  fraction.resize(kPlaces, '0');
  return whole_text_as<std::int64_t>(std::string(seconds.substr(0, mark)) + fraction);
}

bool all_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }

bool same_word(std::string_view first, std::string_view second) {
  const auto lower = [](char letter) -> int {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::equal(first, second, {}, lower, lower);
}

}  // namespace peephole
