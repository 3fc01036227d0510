#include "peephole/audit/stray_actions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iterator>

#include "peephole/log/numeral.h"

namespace peephole::audit {
namespace {

struct ActionUse {
  /// Its letters and digits.
  std::string stem;
  bool numeral = false;
  std::size_t count = 0;
  std::size_t first_row = DataFrame::kMaxRows;
};

std::vector<ActionUse> action_uses(const Decisions& log) {
  std::vector<ActionUse> uses;
  for (const std::string& name : log.action_names) {
    ActionUse& use = uses.emplace_back();
    std::ranges::copy_if(name, std::back_inserter(use.stem),
                         [](unsigned char byte) { return byte > 127 || std::isalnum(byte) != 0; });
    use.numeral = Numeral::parse(name, '.') || Numeral::parse(name, ',');
  }
  log.each([&](std::size_t step) {
    ActionUse& use = uses[log.actions[step]];
    ++use.count;
    use.first_row = std::min<std::size_t>(use.first_row, log.order.rows[step]);
  });
  return uses;
}

bool is_rare(const ActionUse& own, std::size_t actions, std::size_t decisions) {
  constexpr std::size_t kTooFewToTest = 5;
  constexpr std::size_t kTimesRarer = 10;
  return own.count < kTooFewToTest && kTimesRarer * own.count * actions < decisions;
}

bool is_stray(const ActionUse& own, const std::vector<ActionUse>& all, std::size_t decisions) {
  if (is_rare(own, all.size(), decisions)) return true;
  if (own.numeral) return false;
  const auto numerals =
      static_cast<std::size_t>(std::ranges::count(all, true, &ActionUse::numeral));
  if (2 * numerals >= all.size() && numerals > 1) return true;
  return std::ranges::any_of(all, [&](const ActionUse& other) {
    if (own.stem.empty()) return !other.stem.empty();
    return other.count > 2 * own.count && same_word(other.stem, own.stem);
  });
}

}  // namespace

std::vector<bool> stray_actions(const DataFrame& frame, const std::string& column,
                                const Decisions& log, bool drop_rare,
                                std::vector<std::string>& warnings) {
  constexpr std::size_t kMaxNamed = 8;
  const std::vector<ActionUse> uses = action_uses(log);
  std::vector<bool> dropped(uses.size());
  for (std::size_t action = 0; action < uses.size() && drop_rare; ++action)
    dropped[action] = is_rare(uses[action], uses.size(), log.count);
  if (std::ranges::count(dropped, false) < 2) dropped.assign(uses.size(), false);
  for (const bool gone : {true, false}) {
    std::string named;
    std::size_t strays = 0;
    for (std::size_t action = 0; action < uses.size(); ++action) {
      const ActionUse& use = uses[action];
      if (dropped[action] != gone || !is_stray(use, uses, log.count) || ++strays > kMaxNamed)
        continue;
      named += fmt::format("{}\"{:.60}\" in {} {} ({}{})", strays > 1 ? ", " : "",
                           log.action_names[action], use.count, use.count > 1 ? "rows" : "row",
                           use.count > 1 ? "the first at " : "", frame.place(use.first_row));
    }
    if (strays == 0) continue;
    if (strays > kMaxNamed) named += fmt::format(", and {} more such values", strays - kMaxNamed);
    warnings.push_back(fmt::format(
        "{} is {}. {} {}. Correct a misspelling, and declare a code for a missing value with "
        "--missing.",
        column, named, strays > 1 ? "Each" : "That",
        gone ? "is too rare to test, and was left out" : "counts as an action of its own"));
  }
  return dropped;
}

}  // namespace peephole::audit
