#include "peephole/history/piece.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <iomanip>
#include <sstream>

#include "peephole/core/error.h"

namespace peephole {
namespace {

constexpr std::array<std::string_view, 6> kPieceNames{"cell", "lag",   "first",
                                                      "last", "since", "sum"};
constexpr std::string_view kBlanks = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string unquoted(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  std::istringstream stream{std::string(text)};
  std::string name;
  if (!(stream >> std::quoted(name)) || stream.peek() != EOF)
    fail("the name {} must end at its closing quote", text);
  return name;
}

std::size_t parse_lag(std::string_view steps, std::string_view whole) {
  std::size_t lag = 0;
  const auto [end, error] = std::from_chars(steps.begin(), steps.end(), lag);
  if (error != std::errc{} || end != steps.end() || lag == 0)
    fail("in {}, the steps must be a whole number from 1, as in lag(4,23)", whole);
  return lag;
}

}  // namespace

std::string_view piece_name(Piece::Kind kind) {
  return kPieceNames.at(static_cast<std::size_t>(kind));
}

Piece::Kind piece_kind(std::string_view name) {
  const auto* const known = std::ranges::find(kPieceNames, name);
  if (known == kPieceNames.end()) {
    fail("\"{:.200}\" is no piece of the past. The pieces are {}, as in lag(4,23) or first(cue).",
         name, fmt::join(kPieceNames, ", "));
  }
  return static_cast<Piece::Kind>(known - kPieceNames.begin());
}

std::string Piece::text() const {
  std::ostringstream name;
  // Square brackets may stay bare around an element's number, as in x[2].
  const std::size_t plain = variable.find_first_of("\",()[]");
  const bool element = plain != std::string::npos && variable[plain] == '[' &&
                       variable.ends_with(']') &&
                       variable.find_first_not_of("0123456789", plain + 1) == variable.size() - 1;
  if ((plain == std::string::npos || element) && trimmed(variable) == variable) {
    name << variable;
  } else {
    name << std::quoted(variable);
  }
  return kind == Kind::kLag ? fmt::format("lag({},{})", name.str(), lag)
                            : fmt::format("{}({})", piece_name(kind), name.str());
}

std::vector<std::string> split_pieces(std::string_view list) {
  std::vector<std::string> items;
  std::size_t first = 0;
  int depth = 0;
  bool quoted = false;
  const auto end_item = [&](std::size_t end) {
    if (const std::string_view item = trimmed(list.substr(first, end - first)); !item.empty())
      items.emplace_back(item);
    first = end + 1;
  };
  for (std::size_t place = 0; place < list.size() && depth >= 0; ++place) {
    const char letter = list[place];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      if (letter == '\\') ++place;
    } else if (letter == '(' || letter == '[') {
      ++depth;
    } else if (letter == ')' || letter == ']') {
      --depth;
    } else if (letter == ',' && depth == 0) {
      end_item(place);
    }
  }
  if (quoted || depth != 0) fail("the brackets or quotes in {:.200} do not match", list);
  end_item(list.size());
  return items;
}

Piece parse_piece(std::string_view text) {
  text = trimmed(text);
  const std::size_t open = text.find('(');
  if (text.starts_with('"') || open == std::string_view::npos) return {.variable = unquoted(text)};
  std::string name(trimmed(text.substr(0, open)));
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const Piece::Kind kind = piece_kind(name);
  if (!text.ends_with(')')) fail("{:.200} must end at its closing bracket", text);
  const std::vector<std::string> arguments =
      split_pieces(text.substr(open + 1, text.size() - open - 2));
  if (kind == Piece::Kind::kLag) {
    if (arguments.size() != 2)
      fail("{:.200} needs a variable and then the steps, as in lag(4,23)", text);
    return {kind, unquoted(arguments[0]), parse_lag(arguments[1], text)};
  }
  if (arguments.size() != 1) fail("{:.200} needs one variable, as in {}(4)", text, name);
  return {kind, unquoted(arguments[0])};
}

std::vector<Piece> parse_pieces(std::string_view list) {
  std::vector<Piece> pieces;
  for (const std::string& item : split_pieces(list)) pieces.push_back(parse_piece(item));
  return pieces;
}

}  // namespace peephole
