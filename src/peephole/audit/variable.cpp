#include "peephole/audit/variable.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

namespace peephole::audit {
namespace {

constexpr std::size_t kFewLevels = 5;

/// For each old level its new one: those that occur keep their order, and the rare share the last.
template <typename Label>
std::vector<std::uint16_t> renumber(const std::vector<std::size_t>& counts, std::size_t most,
                                    const Label& label, std::vector<std::string>& labels) {
  std::vector<std::size_t> kept;
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (counts[level] > 0) kept.push_back(level);
  }
  const bool pooled = kept.size() > most;
  if (pooled) {
    std::ranges::stable_sort(kept, std::greater(),
                             [&](std::size_t level) { return counts[level]; });
    kept.resize(most);
    std::ranges::sort(kept);
  }
  std::vector<std::uint16_t> numbers(counts.size(), static_cast<std::uint16_t>(kept.size()));
  for (const std::size_t level : kept) {
    numbers[level] = static_cast<std::uint16_t>(labels.size());
    labels.push_back(label(level));
  }
  if (pooled) labels.emplace_back("a rare value");
  return numbers;
}

/// The greatest key of each level.
std::vector<std::int64_t> level_tops(std::vector<std::int64_t> values, const Binning& binning,
                                     bool& binned) {
  std::vector<std::int64_t> tops;
  for (std::size_t place = 0; place < values.size() && tops.size() <= binning.most_values;
       ++place) {
    const auto next = std::ranges::lower_bound(tops, values[place]);
    if (next == tops.end() || *next != values[place]) tops.insert(next, values[place]);
  }
  binned = tops.size() > binning.most_values;
  if (!binned) return tops;

  // Quantiles of an even sample are as good, and the order of the steps is already settled.
  constexpr std::size_t kSample = 50'021;
  const std::int64_t greatest = std::ranges::max(values);
  if (values.size() > kSample) {
    for (std::size_t place = 0; place < kSample; ++place)
      values[place] = values[place * values.size() / kSample];
    values.resize(kSample);
  }
  std::ranges::sort(values);
  tops.clear();
  for (std::size_t bin = 1; bin < binning.bins; ++bin)
    tops.push_back(values[(values.size() * bin / binning.bins) - 1]);
  // Where most values are the greatest, the rest still get a level.
  if (const auto top = std::ranges::lower_bound(values, greatest);
      tops.back() == greatest && top != values.begin()) {
    tops.insert(std::ranges::lower_bound(tops, greatest), *(top - 1));
  }
  tops.push_back(greatest);
  tops.erase(std::unique(tops.begin(), tops.end()), tops.end());
  return tops;
}

/// Gives each row its level. `variable` has all its labels but that of the missing.
template <typename LevelOf>
void assign_levels(const Series& column, std::span<const std::uint32_t> rows,
                   const LevelOf& level_of, Variable& variable) {
  const std::size_t missing = variable.count();
  variable.name = column.name;
  variable.sources = {column.name};
  variable.levels.resize(rows.size());
  std::ranges::transform(rows, variable.levels.begin(), [&](std::uint32_t row) {
    const std::int64_t value = column.key(row);
    return static_cast<std::uint16_t>(value == Series::kMissing ? missing : level_of(value));
  });
  if (std::ranges::count(variable.levels, missing) > 0) variable.labels.emplace_back("missing");
}

Variable ordered_at(const Series& column, std::span<const std::uint32_t> rows,
                    std::vector<std::int64_t> keys, bool binned) {
  Variable variable{.binned = binned};
  for (const std::int64_t top : keys) {
    const std::string text = column.text_of(top);
    const std::string range = variable.tops.empty()
                                  ? "up to " + text
                                  : fmt::format("over {} up to {}", variable.tops.back(), text);
    variable.labels.push_back(binned ? range : text);
    variable.tops.push_back(text);
  }
  assign_levels(
      column, rows,
      [&](std::int64_t value) -> std::size_t {
        return std::ranges::count_if(keys, [&](std::int64_t top) { return top < value; });
      },
      variable);
  variable.keys = std::move(keys);
  return variable;
}

}  // namespace

Variable variable_of(const Series& column, std::span<const std::uint32_t> rows,
                     const Binning& binning) {
  std::vector<std::int64_t> present;
  present.reserve(rows.size());
  for (const std::uint32_t row : rows) {
    if (!column.missing(row)) present.push_back(column.key(row));
  }
  if (column.type != Series::Type::kName) {
    bool binned = false;
    std::vector<std::int64_t> tops = level_tops(std::move(present), binning, binned);
    return ordered_at(column, rows, std::move(tops), binned);
  }
  Variable variable;
  std::vector<std::size_t> counts(column.labels.size());
  for (const std::int64_t value : present) ++counts[static_cast<std::size_t>(value)];
  const auto numbers = renumber(
      counts, binning.most_texts, [&](std::size_t code) { return column.labels[code]; },
      variable.labels);
  assign_levels(
      column, rows,
      [&](std::int64_t value) -> std::size_t { return numbers[static_cast<std::size_t>(value)]; },
      variable);
  return variable;
}

Variable binned_at(const Series& column, std::span<const std::uint32_t> rows,
                   std::vector<std::int64_t> keys) {
  return ordered_at(column, rows, std::move(keys), true);
}

Variable with_tails(Variable variable, const Series& column, std::span<const std::uint32_t> rows,
                    std::size_t least_rows) {
  constexpr std::size_t kSample = 10'007;
  std::vector<std::int64_t> values;
  const std::size_t count = std::min(rows.size(), kSample);
  for (std::size_t place = 0; place < count; ++place) {
    const std::uint32_t row = rows[place * rows.size() / count];
    if (!column.missing(row)) values.push_back(column.key(row));
  }
  std::ranges::sort(values);
  std::set keys(variable.keys.begin(), variable.keys.end());
  for (const std::size_t percent : {2, 5}) {
    const std::size_t beyond = values.size() * percent / 100;
    if (beyond == 0 || beyond * rows.size() / count < least_rows) continue;
    keys.insert({values[beyond - 1], values[values.size() - beyond - 1]});
  }
  if (keys.size() == variable.keys.size()) return variable;
  Variable finer = binned_at(column, rows, {keys.begin(), keys.end()});
  for (std::size_t level = 0; level < keys.size(); ++level) {
    if (!std::ranges::binary_search(variable.keys, finer.keys[level]))
      finer.tail_tops |= std::uint64_t{1} << level;
  }
  return finer;
}

std::vector<Cut> cuts_of(const Variable& variable) {
  std::vector<Cut> cuts;
  const auto bit = [](std::size_t level) { return std::uint64_t{1} << level; };
  const std::size_t ordered = variable.tops.size();
  if (variable.count() <= kFewLevels && !variable.binned) {
    for (std::uint64_t levels = 2; levels < bit(variable.count()); levels += 2)
      cuts.push_back({levels});
    return cuts;
  }
  for (std::size_t level = 1; level < ordered; ++level) cuts.push_back({bit(ordered) - bit(level)});
  for (std::size_t level = ordered; level < variable.count(); ++level) cuts.push_back({bit(level)});
  return cuts;
}

std::vector<Cut> inner_ranges(const Variable& variable) {
  std::vector<Cut> cuts;
  if (variable.count() <= kFewLevels && !variable.binned) return cuts;
  for (std::size_t end = 2; end < variable.tops.size(); ++end) {
    for (std::size_t first = 1; first < end; ++first) {
      const Cut tails{variable.tail_tops};
      if (tails.side(first - 1) == 0 && tails.side(end - 1) == 0)
        cuts.push_back({(std::uint64_t{1} << end) - (std::uint64_t{1} << first)});
    }
  }
  return cuts;
}

std::string side_text(const Variable& variable, Cut cut, std::size_t side, std::uint64_t present) {
  constexpr std::size_t kMaxListed = 4;
  std::vector<std::string_view> own;
  std::vector<std::string_view> others;
  for (std::size_t level = 0; level < variable.count(); ++level) {
    if (((present >> level) & 1U) != 0)
      (cut.side(level) == side ? own : others).push_back(variable.labels[level]);
  }
  if (variable.spelled) return fmt::to_string(fmt::join(own, " or "));
  const auto lowest = static_cast<std::size_t>(std::countr_zero(cut.second));
  const std::size_t ordered = variable.tops.size();
  const bool threshold = lowest < ordered &&
                         cut.second == (std::uint64_t{1} << ordered) - (std::uint64_t{1} << lowest);
  if (threshold && (variable.binned || own.size() > 2)) {
    std::string text =
        fmt::format("{} {} {}", variable.name, side == 0 ? "<=" : ">", variable.tops[lowest - 1]);
    for (std::size_t level = ordered; side == 0 && level < variable.count(); ++level) {
      if (((present >> level) & 1U) != 0) text += " or " + variable.labels[level];
    }
    return text;
  }
  if (const auto end = static_cast<std::size_t>(std::bit_width(cut.second));
      variable.binned && end < ordered) {
    const std::string range =
        fmt::format("over {} up to {}", variable.tops[lowest - 1], variable.tops[end - 1]);
    return fmt::format("{} is {}{}", variable.name, side == 0 ? "not " : "", range);
  }
  if (own.size() > kMaxListed || (own.size() > 2 && others.size() == 1)) {
    return fmt::format("{} is not {}", variable.name, fmt::join(others, " or "));
  }
  return fmt::format("{} is {}", variable.name, fmt::join(own, " or "));
}

Variable compacted(Variable variable, std::size_t most) {
  std::vector<std::size_t> counts(variable.count());
  for (const std::uint16_t level : variable.levels) ++counts[level];
  const std::vector<std::string> labels = std::exchange(variable.labels, {});
  const auto numbers =
      renumber(counts, most, [&](std::size_t level) { return labels[level]; }, variable.labels);
  for (std::uint16_t& level : variable.levels) level = numbers[level];
  const std::vector<std::string> tops = std::exchange(variable.tops, {});
  for (std::size_t level = 0; level < tops.size() && variable.count() <= most; ++level) {
    if (counts[level] > 0) variable.tops.push_back(tops[level]);
  }
  return variable;
}

}  // namespace peephole::audit
