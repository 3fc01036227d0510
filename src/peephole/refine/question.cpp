#include "peephole/refine/question.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "peephole/core/error.h"

namespace peephole::refine {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

Question parse_cut(std::span<const Feature> known, std::string_view name, std::string_view number) {
  const std::size_t index = find_feature(known, name);
  const Feature& feature = known[index];
  if (!feature.ordered()) {
    fail("{0} has no order, so name a value, as in \"{0} = {1}\"", name, feature.labels.front());
  }
  double value = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
  std::vector<double> tops;
  for (std::uint32_t level = 0; level + 1 < feature.levels(); ++level) {
    tops.push_back(feature.top(level));
    if (error == std::errc{} && end == number.end() && tops.back() == value) {
      return Question::above(index, level);
    }
  }
  fail("{} cannot be cut at \"{}\". The cuts are {}.", name, number, fmt::join(tops, ", "));
}

}  // namespace

Question Question::among(std::vector<std::size_t> features, std::vector<State> members) {
  std::ranges::sort(members);
  return {std::move(features), std::move(members)};
}

Question Question::parse(std::string_view text, std::span<const Feature> known) {
  // A question and its opposite divide the states alike.
  for (const auto& [written, meant] :
       {std::pair("<=", ">"), {"!=", "="}, {"==", "="}, {" not in ", " in "}}) {
    const auto sides = parts_of(text, written);
    if (sides.size() == 2 && parts_of(text, " and ").size() == 1)
      return parse(fmt::format("{}{}{}", sides[0], meant, sides[1]), known);
  }
  const auto cut = parts_of(text, ">");
  const auto list = parts_of(text, " in ");
  const auto clauses = parts_of(text, " and ");
  if (clauses.size() == 1 && cut.size() == 2 && text.find('=') == std::string_view::npos) {
    return parse_cut(known, cut[0], cut[1]);
  }
  if (list.size() == 2 && list[1].starts_with('{') && list[1].ends_with('}')) {
    const std::size_t feature = find_feature(known, list[0]);
    std::vector<State> members;
    for (const std::string_view label : parts_of(list[1].substr(1, list[1].size() - 2), ",")) {
      members.push_back({find_level(known[feature], label)});
    }
    return among({feature}, std::move(members));
  }
  Question question{.members = {{}}};
  for (const std::string_view clause : clauses) {
    const std::size_t equals = clause.find('=');
    if (equals == std::string_view::npos || clause.find_first_of("<>!") < equals) {
      fail(
          "\"{}\" is no question. Write NAME > NUMBER, NAME = VALUE, NAME in {{VALUE, VALUE}}, or "
          "NAME = VALUE and NAME = VALUE.",
          text);
    }
    question.features.push_back(find_feature(known, trimmed(clause.substr(0, equals))));
    question.members[0].push_back(
        find_level(known[question.features.back()], trimmed(clause.substr(equals + 1))));
  }
  return question;
}

bool Question::operator()(const State& state) const {
  if (features.empty()) fail("levels cannot answer \"{}\"", written[1]);
  if (is_cut()) return state[features[0]] > level;
  State levels(features.size());
  std::ranges::transform(features, levels.begin(),
                         [&](std::size_t feature) { return state[feature]; });
  return std::ranges::binary_search(members, levels);
}

std::string Question::text(std::span<const Feature> known, bool answer) const {
  if (features.empty()) return written[answer ? 1 : 0];
  const Feature& first = known[features[0]];
  if (is_cut()) return fmt::format("{} {} {}", first.name, answer ? ">" : "<=", first.top(level));
  const auto tuple = [&](const auto& item) {
    std::vector<std::string> items(features.size());
    for (std::size_t place = 0; place < features.size(); ++place) {
      items[place] = item(known[features[place]], place);
    }
    return items.size() == 1 ? items[0] : fmt::format("({})", fmt::join(items, ", "));
  };
  const std::string names = tuple([](const Feature& feature, std::size_t) { return feature.name; });
  std::vector<std::string> values(members.size());
  std::ranges::transform(members, values.begin(), [&](const State& member) {
    return tuple(
        [&](const Feature& feature, std::size_t place) { return feature.text(member[place]); });
  });
  if (values.size() == 1) return fmt::format("{} {} {}", names, answer ? "=" : "!=", values[0]);
  return fmt::format("{} {} {{{}}}", names, answer ? "in" : "not in", fmt::join(values, ", "));
}

std::size_t find_feature(std::span<const Feature> known, std::string_view name) {
  std::vector<std::string> names;
  for (const Feature& feature : known) {
    if (feature.name == name) return names.size();
    names.push_back(feature.name);
  }
  fail("the task has no feature \"{}\". It has {}.", name, fmt::join(names, ", "));
}

std::uint32_t find_level(const Feature& feature, std::string_view label) {
  if (feature.kind == Feature::Kind::kReal) {
    fail("{0} is a real number, so cut it, as in \"{0} > 0\"", feature.name);
  }
  const auto found = std::ranges::find(feature.labels, label);
  if (found == feature.labels.end()) {
    fail("{} is never \"{}\"; the nearest value is \"{}\"", feature.name, label,
         nearest(label, feature.labels));
  }
  return static_cast<std::uint32_t>(found - feature.labels.begin());
}

std::vector<std::string_view> parts_of(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  bool inside = false;
  for (std::size_t place = 0; place < text.size(); ++place) {
    if (text[place] == '{' || text[place] == '}') inside = text[place] == '{';
    if (inside || place < start || !text.substr(place).starts_with(separator)) continue;
    parts.push_back(trimmed(text.substr(start, place - start)));
    start = place + separator.size();
  }
  parts.push_back(trimmed(text.substr(start)));
  return parts;
}

}  // namespace peephole::refine
