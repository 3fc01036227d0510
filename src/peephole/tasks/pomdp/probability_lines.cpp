#include "peephole/tasks/pomdp/probability_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace peephole::pomdp {

Probabilities normalised(Entries entries, const Words& words, std::size_t line,
                         std::string_view what) {
  std::ranges::stable_sort(entries, {}, &Entries::value_type::first);
  Probabilities probabilities;
  double sum = 0;
  for (std::size_t place = 0; place < entries.size(); ++place) {
    const auto [outcome, probability] = entries[place];
    if (probability == 0 || (place + 1 < entries.size() && entries[place + 1].first == outcome))
      continue;
    probabilities.outcomes.push_back(outcome);
    probabilities.cumulative.push_back(sum += probability);
  }
  if (std::abs(sum - 1) > 1e-4) {
    words.refuse(line, fmt::format("the probabilities of {} sum to {:.6g}, not 1", what, sum));
  }
  for (double& part : probabilities.cumulative) part /= sum;
  return probabilities;
}

std::size_t ProbabilityLines::keep(Entries row) {
  kept_ += row.size();
  rows_.push_back(std::move(row));
  return rows_.size() - 1;
}

void ProbabilityLines::add(std::uint32_t action, std::uint32_t state, const Line& line) {
  std::vector<std::size_t>& own = by_row_[{action, state}];
  if (line.form != Line::Form::kEntry) own.clear();
  own.push_back(lines_.size());
  lines_.push_back(line);
}

std::vector<std::size_t> ProbabilityLines::deciding(std::uint32_t action,
                                                    std::uint32_t state) const {
  std::vector<const std::vector<std::size_t>*> lists;
  std::size_t first = 0;
  for (const auto& key : {std::pair(action, state), std::pair(action, kEvery),
                          std::pair(kEvery, state), std::pair(kEvery, kEvery)}) {
    const auto found = by_row_.find(key);
    if (found == by_row_.end()) continue;
    lists.push_back(&found->second);
    const std::size_t opening = found->second.front();
    if (lines_[opening].form != Line::Form::kEntry) first = std::max(first, opening);
  }
  std::vector<std::size_t> places;
  for (const auto* list : lists) {
    places.insert(places.end(), std::ranges::lower_bound(*list, first), list->end());
  }
  std::ranges::sort(places);
  return places;
}

void ProbabilityLines::write(const Line& line, std::uint32_t state, std::size_t outcomes,
                             Entries& entries) const {
  switch (line.form) {
    case Line::Form::kEntry:
      entries.emplace_back(line.outcome, line.probability);
      break;
    case Line::Form::kRow:
      entries = rows_[line.row];
      break;
    case Line::Form::kSame:
      for (std::uint32_t outcome = 0; outcome < outcomes && line.probability > 0; ++outcome) {
        entries.emplace_back(outcome, line.probability);
      }
      break;
    case Line::Form::kIdentity:
      entries.emplace_back(state, 1);
  }
}

ProbabilityTable ProbabilityLines::table(const Model& model, std::size_t outcomes, char letter,
                                         const Words& words) const {
  ProbabilityTable table{.states = model.states.size()};
  std::vector<std::uint32_t> shared(lines_.size(), kEvery);
  std::size_t written = 0;
  for (std::uint32_t action = 0; action < model.actions.size(); ++action) {
    for (std::uint32_t state = 0; state < table.states; ++state) {
      const std::vector<std::size_t> places = deciding(action, state);
      const bool shareable = places.size() == 1 && lines_[places[0]].form != Line::Form::kIdentity;
      if (shareable && shared[places[0]] != kEvery) {
        table.numbers.push_back(shared[places[0]]);
        continue;
      }
      const std::string what =
          fmt::format("{}: {:.60} : {:.60}", letter, model.actions[action], model.states[state]);
      if (places.empty()) words.refuse(words.peek().line, "the file ends without giving " + what);
      Entries entries;
      for (const std::size_t place : places) write(lines_[place], state, outcomes, entries);
      const std::size_t line = lines_[places.back()].number;
      written += entries.size();
      if (written > kMaxEntries) {
        words.refuse(line, fmt::format("{} has more than the limit of {} probabilities", letter,
                                       kMaxEntries));
      }
      table.numbers.push_back(static_cast<std::uint32_t>(table.distinct.size()));
      table.distinct.push_back(normalised(std::move(entries), words, line, what));
      if (shareable) shared[places[0]] = table.numbers.back();
    }
  }
  return table;
}

}  // namespace peephole::pomdp
