#include "peephole/log/ordering.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <compare>
#include <functional>

#include "peephole/core/error.h"

namespace peephole {
namespace {

using Keys = std::vector<const Series*>;

std::strong_ordering compare_rows(const Keys& keys, std::size_t first, std::size_t second) {
  for (const Series* column : keys) {
    if (const auto order = column->key(first) <=> column->key(second); std::is_neq(order))
      return order;
  }
  return std::strong_ordering::equal;
}

/// A number for each row's contents, whatever the order of the columns.
template <typename ValueOf>
Series fingerprints(const DataFrame& frame, const ValueOf& value_of) {
  std::vector<std::uint64_t> sums(frame.rows());
  for (const Series& column : frame.columns) {
    std::uint64_t salt = 0;
    for (const char letter : column.name)
      salt = (salt * 131) + std::tolower(static_cast<unsigned char>(letter));
    for (std::size_t row = 0; row < sums.size(); ++row) {
      if (column.missing(row)) continue;
      std::uint64_t bits = std::bit_cast<std::uint64_t>(std::invoke(value_of, column, row)) + salt;
      for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31U)) * 0x9e3779b97f4a7c15U;
      sums[row] += bits;
    }
  }
  Series prints{.type = Series::Type::kInteger, .integers = std::vector<std::int64_t>(sums.size())};
  std::ranges::transform(sums, prints.integers.begin(),
                         [](std::uint64_t sum) { return static_cast<std::int64_t>(sum >> 11U); });
  return prints;
}

class Orderer {
 public:
  Orderer(const DataFrame& frame, const EpisodeColumns& columns, std::vector<std::string>& warnings,
          Rows use)
      : frame_(frame),
        columns_(columns),
        warnings_(warnings),
        as_evidence_(use == Rows::kAsEvidence) {
    for (std::uint32_t row = 0; row < frame.rows(); ++row) {
      if (!frame.blank(row)) result_.rows.push_back(row);
    }
    if (result_.rows.empty()) fail("the log has no rows");
    if (!columns.unit.empty()) episode_keys_ = unit_keys_ = {whole(columns.unit)};
    for (const std::string& name : columns.episode) episode_keys_.push_back(whole(name));
    if (columns.episode.empty() && frame.sources.size() > 1) key_by_source();
    single_steps_ =
        as_evidence_ && columns.episode.empty() && sources_.size() == 0 && columns.terminal.empty();
    if (!columns.time.empty()) {
      if (frame.column(columns.time).type == Series::Type::kName) {
        fail("the time, {}, must be a number or a date", columns.time);
      }
      time_ = whole(columns.time);
    }
  }

  Ordering order() && {
    sort();
    if (time_ != nullptr && !columns_.episode.empty() && files_reuse_episodes()) {
      warnings_.emplace_back(
          "The files use the same episodes and times, so each file's episodes were kept apart.");
      key_by_source();
      sort();
    }
    if (time_ != nullptr && as_evidence_) drop_duplicates();
    if (time_ == nullptr && single_steps_) warn_of_repeats();
    find_episodes();
    find_periods();
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Series* whole(const std::string& name) const {
    const Series& column = frame_.column(name);
    for (const std::uint32_t row : result_.rows) {
      if (column.missing(row))
        fail("{}: {} is missing, so the row has no place in the log", frame_.place(row), name);
    }
    return &column;
  }

  void sort() {
    Keys keys = episode_keys_;
    if (time_ != nullptr) keys.push_back(time_);
    const auto before = [&](std::uint32_t first, std::uint32_t second) {
      return std::is_lt(compare_rows(keys, first, second));
    };
    std::vector<std::uint32_t>& rows = result_.rows;
    if (!std::ranges::is_sorted(rows, before)) {
      std::ranges::stable_sort(rows, before);
      bool moved = false;
      for (std::size_t step = 1; step < rows.size() && !moved; ++step) {
        moved = rows[step] < rows[step - 1] &&
                std::is_eq(compare_rows(episode_keys_, rows[step], rows[step - 1]));
      }
      if (moved)
        warnings_.push_back(fmt::format("The rows were put in the order of {}.", columns_.time));
    }
    if (time_ != nullptr && single_steps_) {
      const Series prints = fingerprints(frame_, &Series::number);
      keys.push_back(&prints);
      std::ranges::stable_sort(rows, before);
    }
  }

  void key_by_source() {
    for (std::size_t source = 0; source < frame_.sources.size(); ++source) {
      sources_.integers.resize(sources_.size() + frame_.sources[source].rows,
                               static_cast<std::int64_t>(source));
    }
    episode_keys_.insert(episode_keys_.begin() + std::ssize(unit_keys_), &sources_);
  }

  [[nodiscard]] bool tied(std::size_t row, std::size_t other) const {
    return time_->key(row) == time_->key(other) &&
           std::is_eq(compare_rows(episode_keys_, row, other));
  }

  [[nodiscard]] bool same(std::size_t row, std::size_t other) const {
    return std::ranges::all_of(
        frame_.columns, [&](const Series& column) { return column.key(row) == column.key(other); });
  }

  /// Whether different rows in different files have one episode and time.
  [[nodiscard]] bool files_reuse_episodes() const {
    std::vector<std::size_t> ends;
    ends.reserve(frame_.sources.size());
    for (const DataFrame::Source& source : frame_.sources)
      ends.push_back(source.rows + (ends.empty() ? 0 : ends.back()));
    const auto clash = [&](std::size_t row, std::size_t other) {
      return tied(row, other) &&
             std::ranges::upper_bound(ends, row) != std::ranges::upper_bound(ends, other) &&
             !same(row, other);
    };
    return ends.size() > 1 && std::ranges::adjacent_find(result_.rows, clash) != result_.rows.end();
  }

  /// Where many different rows share a time, equal ones may be real too, so all are kept.
  void drop_duplicates() {
    constexpr std::size_t kLookBack = 16;
    std::vector<std::uint32_t> kept;
    std::vector<std::uint32_t> clashes;
    for (const std::uint32_t row : result_.rows) {
      const std::span recent = std::span(kept).last(std::min(kept.size(), kLookBack));
      const bool tie = !kept.empty() && tied(row, kept.back());
      if (tie && std::ranges::any_of(recent, [&](std::uint32_t other) { return same(row, other); }))
        continue;
      if (tie) clashes.push_back(row);
      kept.push_back(row);
    }
    const bool coarse = 10 * clashes.size() > kept.size();
    result_.sequence_known = !coarse;
    if (!clashes.empty() && !single_steps_) {
      warnings_.push_back(fmt::format(
          "Rows with the same {} as a different row of their episode: {}, the first at {}. {}",
          columns_.time, clashes.size(), frame_.place(clashes[0]),
          coarse ? "So no memory was tested. Give a finer time, or none if the rows are in order, "
                   "or add a column to --episode."
                 : "Their order in the file was kept."));
    }
    if (coarse) return;
    result_.duplicates = result_.rows.size() - kept.size();
    if (result_.duplicates > 0)
      warnings_.push_back(fmt::format("Rows dropped as duplicates: {}.", result_.duplicates));
    result_.rows = std::move(kept);
  }

  /// Rows of a few discrete values repeat by nature. Varied ones seldom do.
  void warn_of_repeats() {
    const Series all = fingerprints(frame_, &Series::key);
    std::vector<std::int64_t> prints(result_.rows.size());
    std::ranges::transform(result_.rows, prints.begin(),
                           [&](std::uint32_t row) { return all.key(row); });
    std::ranges::sort(prints);
    const std::size_t repeats = std::ranges::unique(prints).size();
    if (5 * repeats < prints.size() || 10 * repeats > 9 * prints.size()) return;
    warnings_.push_back(
        fmt::format("{} rows are the same as another. If they are copies, remove them or pass "
                    "--time: they overstate the evidence.",
                    repeats));
  }

  void find_episodes() {
    const Series* terminal =
        columns_.terminal.empty() ? nullptr : &frame_.column(columns_.terminal);
    const std::vector<std::uint32_t>& rows = result_.rows;
    std::vector<Log::Episode>& episodes = result_.episodes;
    result_.units.resize(rows.size());
    for (std::size_t step = 0; step < rows.size(); ++step) {
      const auto changes = [&](const Keys& keys) {
        return std::is_neq(compare_rows(keys, rows[step], rows[step - 1]));
      };
      const bool fresh =
          step == 0 || single_steps_ || episodes.back().terminated || changes(episode_keys_);
      if (fresh) episodes.push_back({step});
      ++episodes.back().steps;
      episodes.back().terminated = terminal != nullptr && flag_at(frame_, *terminal, rows[step]);
      if (step > 0)
        result_.units[step] =
            result_.units[step - 1] + ((unit_keys_.empty() ? fresh : changes(unit_keys_)) ? 1 : 0);
    }
  }

  /// The time column is a clock, unless it counts the steps of many episodes that each start it
  /// anew. Then episodes are taken to be named in order, and without a time, rows to be in order.
  void find_periods() {
    const Series* clock = time_;
    if (time_ != nullptr && !columns_.episode.empty()) {
      std::vector<std::int64_t> starts;
      starts.reserve(result_.episodes.size());
      for (const Log::Episode& episode : result_.episodes)
        starts.push_back(time_->key(result_.rows[episode.first]));
      const auto at_once =
          static_cast<std::size_t>(std::ranges::count(starts, starts[starts.size() / 2]));
      const bool many = starts.size() * starts.size() > result_.rows.size() / 2;
      if (many && 2 * at_once > starts.size()) clock = &frame_.column(columns_.episode[0]);
    }
    const auto when = [&](std::uint32_t row) { return clock != nullptr ? clock->key(row) : row; };
    std::vector<std::int64_t> times(result_.rows.size());
    std::ranges::transform(result_.rows, times.begin(), when);
    if (!std::ranges::is_sorted(times)) std::ranges::sort(times);
    std::vector<std::int64_t> edges;
    for (std::size_t period = 1; period < kPeriods; ++period)
      edges.push_back(times[times.size() * period / kPeriods]);
    for (const std::uint32_t row : result_.rows) {
      result_.periods.push_back(
          static_cast<std::uint8_t>(std::ranges::upper_bound(edges, when(row)) - edges.begin()));
    }
  }

  const DataFrame& frame_;
  const EpisodeColumns& columns_;
  std::vector<std::string>& warnings_;
  bool as_evidence_;
  Keys unit_keys_;
  Keys episode_keys_;
  const Series* time_ = nullptr;
  /// The number of each row's source, where those are the episodes.
  Series sources_{.type = Series::Type::kInteger};
  bool single_steps_ = false;
  Ordering result_;
};

}  // namespace

Ordering put_in_order(const DataFrame& frame, const EpisodeColumns& columns,
                      std::vector<std::string>& warnings, Rows rows) {
  return Orderer(frame, columns, warnings, rows).order();
}

bool flag_at(const DataFrame& frame, const Series& column, std::size_t row) {
  const double value = column.number(row);
  if (std::isnan(value)) return false;
  if (column.numeric() && (value == 0 || value == 1)) return value == 1;
  fail("{}: {} is \"{}\", and must be 1 or 0, true or false, or yes or no", frame.place(row),
       column.name, column.text(row));
}

}  // namespace peephole
