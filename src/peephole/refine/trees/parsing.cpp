#include "peephole/refine/trees/parsing.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "peephole/core/error.h"
#include "peephole/refine/question.h"

namespace peephole::refine::trees {
namespace {

/// Each rule and each cut is a node of a rules::Rule, which has 4,095 at most.
constexpr std::size_t kMaxFrameLeaves = 1500;

std::optional<std::uint32_t> find_signal(std::string_view text, const Vocabulary& vocabulary) {
  const auto packed = [](std::string name) {
    std::erase(name, ' ');
    return name;
  };
  const std::string wanted = packed(std::string(text));
  for (std::uint32_t signal = 0; signal < vocabulary.signals().size(); ++signal) {
    if (packed(vocabulary.text({signal})) == wanted) return signal;
  }
  return std::nullopt;
}

Column parse_column(std::string_view text, const Vocabulary& vocabulary) {
  constexpr std::size_t kMaxLetters = 1000;
  constexpr std::size_t kMaxNamed = 40;
  if (const auto alone = find_signal(text, vocabulary)) return {*alone};
  for (std::size_t place = text.find_first_of("+-"); place < kMaxLetters;
       place = text.find_first_of("+-", place + 1)) {
    const auto first = find_signal(text.substr(0, place), vocabulary);
    const auto second = find_signal(text.substr(place + 1), vocabulary);
    if (!first || !second) continue;
    if (!vocabulary.ordered({*first}) || !vocabulary.ordered({*second}))
      fail("{:.200} adds up labels, which are no quantities", text);
    return {*first, *second, static_cast<std::int8_t>(text[place] == '+' ? 1 : -1)};
  }
  std::vector<std::string> names;
  for (std::uint32_t signal = 0; signal < std::min(vocabulary.signals().size(), kMaxNamed);
       ++signal)
    names.push_back(vocabulary.text({signal}));
  fail("the task has no feature \"{:.200}\". It has {}{}, and the sum or difference of any two.",
       text, fmt::join(names, ", "), vocabulary.signals().size() > kMaxNamed ? " and more" : "");
}

Cut parse_threshold(std::string_view name, std::string_view number, const Vocabulary& vocabulary) {
  Cut cut{parse_column(name, vocabulary)};
  const Feature* const labels = vocabulary.labels_of(cut.column);
  if (!vocabulary.ordered(cut.column))
    fail("{0} has no order, so name a value, as in \"{0} = {1}\"", name, labels->labels.front());
  const auto [end, error] = std::from_chars(number.begin(), number.end(), cut.threshold);
  if (error != std::errc{} || end != number.end() || !std::isfinite(cut.threshold))
    fail("{} cannot be cut at \"{:.200}\", which is no number", name, number);
  if (labels == nullptr) return cut;
  cut.threshold = std::floor(cut.threshold);
  if (cut.threshold < labels->top(0) || cut.threshold >= labels->top(labels->levels() - 1)) {
    fail("{} cannot be cut at {}, as it runs from {} to {}", name, number, labels->labels.front(),
         labels->labels.back());
  }
  return cut;
}

Cut parse_set(std::string_view name, std::span<const std::string_view> members,
              const Vocabulary& vocabulary) {
  Cut cut{parse_column(name, vocabulary)};
  const Feature* const labels = vocabulary.labels_of(cut.column);
  if (labels == nullptr) fail("{0} is a real number, so cut it, as in \"{0} > 0\"", name);
  for (const std::string_view member : members)
    cut.members.push_back(static_cast<float>(labels->top(find_level(*labels, member))));
  std::ranges::sort(cut.members);
  cut.members.erase(std::unique(cut.members.begin(), cut.members.end()), cut.members.end());
  return cut;
}

/// A chain that tells all the levels of a column apart.
Tree whole_split(Column column, const Vocabulary& vocabulary) {
  const Feature* const labels = vocabulary.labels_of(column);
  if (labels == nullptr && vocabulary.class_of(column) != Vocabulary::Class::kValue)
    fail("{0} has no levels, so cut it, as in \"{0} > 0\"", vocabulary.text(column));
  const Feature& feature = labels != nullptr ? *labels : vocabulary.variables()[column.first];
  if (feature.levels() > kMaxFrameLeaves)
    fail("it gives more than the limit of {} observations", kMaxFrameLeaves);
  Tree chain;
  for (std::size_t level = feature.levels() - 1; level-- > 0;) {
    chain = labels != nullptr ? Tree::split({column, 0, {static_cast<float>(feature.top(level))}},
                                            std::move(chain), {}, 1)
                              : Tree::split({column, feature.top(level)}, {}, std::move(chain), 1);
  }
  return chain;
}

}  // namespace

std::vector<Cut> parse_cuts(std::string_view text, const Vocabulary& vocabulary) {
  const std::vector<std::string_view> clauses = parts_of(text, " and ");
  std::vector<Cut> cuts;
  for (const std::string_view clause : clauses) {
    // A question and its opposite divide the states alike, but not within a longer one.
    const auto sides_of = [&](std::string_view plain, std::string_view opposite) {
      const auto reversed = parts_of(clause, opposite);
      return reversed.size() == 2 && clauses.size() == 1 ? reversed : parts_of(clause, plain);
    };
    const auto list = sides_of(" in ", " not in ");
    const auto above = sides_of(">", "<=");
    auto equal = parts_of(clause, "==").size() == 2 ? parts_of(clause, "==") : sides_of("=", "!=");
    if (equal.size() != 2) equal = sides_of(" is ", " is not ");
    if (list.size() == 2 && list[1].starts_with('{') && list[1].ends_with('}')) {
      cuts.push_back(
          parse_set(list[0], parts_of(list[1].substr(1, list[1].size() - 2), ","), vocabulary));
    } else if (above.size() == 2 && !above[1].starts_with('=')) {
      cuts.push_back(parse_threshold(above[0], above[1], vocabulary));
    } else if (equal.size() == 2 && equal[0].find_last_of("<>!") + 1 != equal[0].size()) {
      cuts.push_back(parse_set(equal[0], std::span(equal).last(1), vocabulary));
    } else {
      fail(
          "\"{:.200}\" is no question. Write NAME > NUMBER, NAME = VALUE, NAME in {{VALUE, "
          "VALUE}}, or several of these joined by \"and\". Alone, each may be its opposite: "
          "<=, != or \"not in\".",
          text);
    }
  }
  return cuts;
}

Tree fixed_split(std::span<const Cut> cuts, const Tree& no, Tree yes, std::uint32_t& last_fixed) {
  for (std::size_t place = cuts.size(); place-- > 0;)
    yes = Tree::split(cuts[place], no, std::move(yes), ++last_fixed);
  return yes;
}

Tree parse_frame(std::string_view start, const Vocabulary& vocabulary) try {
  Tree frame;
  std::uint32_t last_fixed = 0;
  for (const std::string_view term : parts_of(start, ",")) {
    if (term.empty()) continue;
    const Tree finer = find_signal(term, vocabulary) || term.find_first_of("<>={") == term.npos
                           ? whole_split(parse_column(term, vocabulary), vocabulary)
                           : fixed_split(parse_cuts(term, vocabulary), {}, {}, last_fixed);
    if (frame.leaves() * finer.leaves() > kMaxFrameLeaves)
      fail("it gives more than the limit of {} observations", kMaxFrameLeaves);
    frame = filled(frame, finer);
  }
  last_fixed = 0;
  for (const Path& path : paths_of(frame)) {
    if (Tree& node = node_at(frame, path); node.fixed > 0) node.fixed = ++last_fixed;
  }
  return frame;
} catch (const Error& error) {
  fail("refine.start: {}", error.what());
}

}  // namespace peephole::refine::trees
