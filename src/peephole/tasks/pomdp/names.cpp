#include "peephole/tasks/pomdp/names.h"

#include <algorithm>

#include "peephole/core/error.h"
#include "peephole/env/feature.h"
#include "peephole/tasks/pomdp/model.h"

namespace peephole::pomdp {

bool at_a_heading(const Words& words) {
  Words ahead = words;
  const Word first = ahead.take();
  if (first.is("start") && !ahead.accept("include")) ahead.accept("exclude");
  return first.text.empty() || ahead.peek().is(":");
}

void Names::declare(Words& words) {
  constexpr std::size_t kLongestName = 200;
  const std::size_t line = words.peek().line;
  const auto check = [&](std::size_t count, std::string_view written) {
    if (count == 0) words.refuse(line, fmt::format("there must be at least one {}", kind_));
    if (count > limit_) {
      words.refuse(line,
                   fmt::format("{:.30} {}s are past the limit of {}", written, kind_, limit_));
    }
  };
  if (const auto count = words.peek().whole()) {
    check(*count, words.take().text);
    names_ = numerals(*count);
    return;
  }
  while (!at_a_heading(words)) {
    const Word word = words.take();
    const bool printable =
        std::ranges::all_of(word.text, [](char c) { return c > ' ' && c <= '~'; });
    if (word.number() || word.is("*") || word.is(":") || !printable ||
        word.text.size() > kLongestName || word.text.find(',') != std::string_view::npos) {
      words.refuse(word.line,
                   fmt::format("{} cannot be a name: a name is not a number, and has at most {} "
                               "ASCII characters and no comma",
                               word.quoted(), kLongestName));
    }
    if (!indices_.emplace(word.text, names_.size()).second) {
      words.refuse(word.line, fmt::format("the {} {} is declared twice", kind_, word.quoted()));
    }
    names_.emplace_back(word.text);
    check(names_.size(), "these");
  }
  check(names_.size(), "");
}

std::uint32_t Names::index(Words& words) const {
  const Word word = words.take();
  if (word.is("*")) return kEvery;
  if (const auto found = indices_.find(word.text); found != indices_.end()) return found->second;
  const auto number = word.whole();
  if (number && *number < size()) return static_cast<std::uint32_t>(*number);
  const std::string hint =
      number || indices_.empty()
          ? fmt::format("they are numbered 0 to {}", size() - 1)
          : fmt::format("the nearest is \"{}\"", nearest(word.text.substr(0, 60), names_));
  words.refuse(word.line, fmt::format("{} is no {}; {}", word.quoted(), kind_, hint));
}

}  // namespace peephole::pomdp
