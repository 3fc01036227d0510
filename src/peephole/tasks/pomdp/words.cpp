#include "peephole/tasks/pomdp/words.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>

#include "peephole/core/error.h"

namespace peephole::pomdp {

bool Word::is(std::string_view keyword) const {
  return std::ranges::equal(text, keyword, [](unsigned char letter, char wanted) {
    return std::tolower(letter) == wanted;
  });
}

std::optional<double> Word::number() const {
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc{} || end != digits.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<std::size_t> Word::whole() const {
  std::size_t value = std::numeric_limits<std::size_t>::max();
  if (text.empty() || std::from_chars(text.begin(), text.end(), value).ptr != text.end()) {
    return std::nullopt;
  }
  return value;
}

std::string Word::quoted() const {
  constexpr std::size_t kLongest = 60;
  if (text.empty()) return "the end of the file";
  return fmt::format("\"{}{}\"", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

Words::Words(std::string_view text, std::string_view source) : rest_(text), source_(source) {
  if (text.find('\0') != std::string_view::npos) {
    fail("{} has zero bytes, as a compressed or UTF-16 file does. Save it as UTF-8 text.", source);
  }
  if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  take();
}

Word Words::take() {
  const Word taken = next_;
  const auto skip_to = [&](std::string_view stops) {
    const std::string_view skipped = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(skipped.size());
    return skipped;
  };
  while (!rest_.empty()) {
    const char first = rest_.front();
    if (first == '#') {
      skip_to("\r\n");
    } else if (std::isspace(static_cast<unsigned char>(first)) != 0) {
      rest_.remove_prefix(1);
      if (first == '\n' || (first == '\r' && !rest_.starts_with('\n'))) ++line_;
    } else if (first == ':' || first == '*') {
      next_ = {rest_.substr(0, 1), line_};
      rest_.remove_prefix(1);
      return taken;
    } else {
      next_ = {skip_to(" \n\t\r\f\v:#"), line_};
      return taken;
    }
  }
  next_ = {"", taken.line};
  return taken;
}

bool Words::accept(std::string_view keyword) {
  if (!next_.is(keyword)) return false;
  take();
  return true;
}

void Words::refuse(std::size_t line, std::string_view cause) const {
  fail("{}, line {}: {}", source_, line, cause);
}

}  // namespace peephole::pomdp
