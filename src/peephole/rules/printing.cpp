// A rule in words, and in SQL.
#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>

#include "peephole/core/error.h"
#include "peephole/log/numeral.h"
#include "peephole/rules/rule.h"

namespace peephole::rules {
namespace {

std::string in_quotes(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char letter : text) quoted.append(letter == quote ? 2 : 1, letter);
  return quoted + quote;
}

template <typename Name>
std::string sum_text(const Condition& condition, const Name& name_of) {
  std::string text;
  for (const Term& term : condition.terms) {
    if (!text.empty()) text += term.negated ? " - " : " + ";
    if (text.empty() && term.negated) text += '-';
    text += name_of(term);
  }
  return text;
}

std::string threshold_text(const Condition& condition) {
  if (condition.kind != Condition::Kind::kTime) return fmt::format("{}", condition.threshold);
  const double whole = std::floor(condition.threshold);
  const auto micro = std::min(std::llround((condition.threshold - whole) * 1e6), 999'999LL);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}{}", fmt::gmtime(static_cast<std::time_t>(whole)),
                     micro == 0 ? "" : fmt::format(".{:06}", micro));
}

/// Whether its names are words, which match in any letter case. A column of codes, flags or dates
/// may not be text in the database.
bool ignores_case(const Condition& condition) {
  const auto is_word = [](const std::string& name) {
    const auto is_letter = [](unsigned char byte) { return byte > 127 || std::isalpha(byte) != 0; };
    return !Numeral::parse(name, '.') && !Numeral::parse_flag(name) &&
           std::ranges::any_of(name, is_letter);
  };
  const auto has_twin = [&](const std::string& name) {
    return std::ranges::any_of(condition.other_names,
                               [&](const std::string& other) { return same_word(name, other); });
  };
  return (std::ranges::any_of(condition.names, is_word) ||
          std::ranges::any_of(condition.other_names, is_word)) &&
         std::ranges::none_of(condition.names, has_twin);
}

/// Whether its names are all numerals. A database may hold them as numbers or as text, and a
/// numeral in quotes compares with both.
bool names_numerals(const Condition& condition) {
  const auto is_numeral = [](const std::string& name) {
    return Numeral::parse(name, '.').has_value();
  };
  return std::ranges::all_of(condition.names, is_numeral) &&
         std::ranges::all_of(condition.other_names, is_numeral);
}

std::string sql_of(const Condition& condition, const std::vector<std::string>& missing_codes) {
  const bool words = condition.kind == Condition::Kind::kName && ignores_case(condition);
  const bool numerals = condition.kind == Condition::Kind::kName && names_numerals(condition);
  const std::string value = sum_text(condition, [&](const Term& term) {
    std::string column = in_quotes(term.text(), '"');
    if (term.piece.kind != Piece::Kind::kCell || condition.kind == Condition::Kind::kTime)
      return column;
    for (const std::string& code : missing_codes) {
      const std::optional<Numeral> number = Numeral::parse(code, '.');
      const bool numeric = number && !std::isnan(number->real);
      if (words || (numerals && numeric)) {
        column = fmt::format("NULLIF({}, {})", column, in_quotes(code, '\''));
      } else if (numeric && condition.kind == Condition::Kind::kNumber) {
        column = fmt::format("NULLIF({}, {})", column, number->real);
      }
    }
    return column;
  });
  std::string test = fmt::format("{} <= {}", value, threshold_text(condition));
  if (condition.kind == Condition::Kind::kTime)
    test = fmt::format("{} <= TIMESTAMP '{}' /* UTC */", value, threshold_text(condition));
  if (condition.kind == Condition::Kind::kName) {
    if (condition.names.empty()) return condition.if_missing ? value + " IS NULL" : "1 = 0";
    std::vector<std::string> names;
    names.reserve(condition.names.size());
    for (const std::string& name : condition.names)
      names.push_back(words ? fmt::format("LOWER({})", in_quotes(name, '\''))
                            : in_quotes(name, '\''));
    test = fmt::format("{} IN ({})", words ? fmt::format("LOWER(TRIM({}))", value) : value,
                       fmt::join(names, ", "));
  }
  return condition.if_missing ? fmt::format("{} OR {} IS NULL", test, value) : test;
}

/// Whether the no of a question about names leads to another about the same column.
bool starts_a_list(const Rule& rule, const Node& node) {
  const std::optional<Condition>& next = rule.nodes[node.no].condition;
  const auto lists = [](const Condition& own) { return own.kind == Condition::Kind::kName; };
  return next && lists(*node.condition) && lists(*next) && next->terms == node.condition->terms;
}

/// The cases of a list are written one under another, and the first that holds is taken.
void write_words(const Rule& rule, std::size_t place, std::size_t depth, std::string& text) {
  const Node* node = &rule.nodes[place];
  if (!node->condition) {
    text += fmt::format("{}take {}", depth > 0 ? " " : "", node->action);
    return;
  }
  const auto write_case = [&](std::string_view opening, const std::string& holds,
                              std::size_t next) {
    text += fmt::format("{}{:{}}{}{}:", text.empty() ? "" : "\n", "", 2 * depth, opening, holds);
    write_words(rule, next, depth + 1, text);
  };
  write_case("if ", node->condition->text(true), node->yes);
  if (!starts_a_list(rule, *node)) return write_case("if ", node->condition->text(false), node->no);
  while (starts_a_list(rule, *node)) {
    node = &rule.nodes[node->no];
    write_case("else if ", node->condition->text(true), node->yes);
  }
  write_case("else", "", node->no);
}

void write_sql(const Rule& rule, std::size_t place, std::size_t depth, std::string& text) {
  const Node& node = rule.nodes[place];
  if (!node.condition) {
    text += in_quotes(node.action, '\'');
    return;
  }
  const std::string line = fmt::format("\n{:{}}", "", 2 * depth);
  text += fmt::format("CASE{}  WHEN {} THEN ", line, sql_of(*node.condition, rule.missing));
  write_sql(rule, node.yes, depth + 1, text);
  text += line + "  ELSE ";
  write_sql(rule, node.no, depth + 1, text);
  text += line + "END";
}

}  // namespace

std::string Term::text() const {
  return piece.kind == Piece::Kind::kCell ? piece.variable : piece.text();
}

std::string Condition::text(bool answer) const {
  const std::string value = sum_text(*this, [](const Term& term) { return term.text(); });
  // Where a missing value goes the way of "else", that goes without saying.
  if (kind != Kind::kName) {
    return fmt::format("{} {} {}{}", value, answer ? "<=" : ">", threshold_text(*this),
                       answer && if_missing ? " or missing" : "");
  }
  std::vector<std::string_view> listed(names.begin(), names.end());
  if (if_missing) listed.emplace_back("missing");
  if (!answer && listed.size() > 1)
    return fmt::format("{} is neither {}", value, fmt::join(listed, " nor "));
  return fmt::format("{} is {}{}", value, answer ? "" : "not ", fmt::join(listed, " or "));
}

std::string Rule::text() const {
  std::string words;
  write_words(*this, 0, 0, words);
  return words;
}

std::string Rule::sql() const {
  std::string expression;
  write_sql(*this, 0, 0, expression);
  return expression;
}

}  // namespace peephole::rules
