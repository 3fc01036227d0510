#include "peephole/audit/candidates/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "peephole/history/replay.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kMaxRemembered = 32;

std::vector<std::uint32_t> first_steps(std::size_t count) {
  std::vector<std::uint32_t> steps(count);
  std::iota(steps.begin(), steps.end(), 0);
  return steps;
}

/// A piece that holds one of the levels of `source`, of each column that it is made of.
Variable recalled(std::span<const Log::Episode> episodes, const Variable& source, std::string name,
                  Piece piece, PieceReplay replay) {
  Variable past{.name = std::move(name),
                .kind = Variable::Kind::kHistory,
                .levels = std::vector<std::uint16_t>(episodes.back().last()),
                .labels = source.labels,
                .tops = source.tops,
                .binned = source.binned,
                .sources = source.sources};
  for (const std::string& column : source.sources) {
    piece.variable = column;
    past.pieces.push_back(piece);
  }
  const auto blank = static_cast<float>(source.count());
  for (const Log::Episode& episode : episodes) {
    replay(
        episode.first, episode.last(),
        [&](std::size_t step) { return static_cast<float>(source.levels[step]); },
        [&](std::size_t step, std::optional<float> level) {
          past.levels[step] = static_cast<std::uint16_t>(level.value_or(blank));
        });
  }
  past.labels.emplace_back("none yet");
  return compacted(std::move(past), kMaxRemembered + 2);
}

Variable previous(const Decisions& log, const Variable& source) {
  return recalled(log.order.episodes, source, "previous " + source.name,
                  {.kind = Piece::Kind::kLag, .lag = 1}, {Piece::Kind::kLag, 1, true});
}

/// The level that `last` and `since` pass over. A real value may have none.
std::optional<std::size_t> usual_level(const Variable& column) {
  std::vector<std::size_t> counts(column.count());
  for (const std::uint16_t level : column.levels) ++counts[level];
  const auto usual = std::ranges::max_element(counts);
  if (column.binned && 4 * *usual < column.levels.size()) return std::nullopt;
  return usual - counts.begin();
}

Variable total_of(std::span<const Log::Episode> episodes, std::span<const std::uint32_t> rows,
                  const Remembered& column, const Piece& piece) {
  Series totals{.name = "sum of " + piece.variable + " so far",
                .reals = std::vector<double>(episodes.back().last())};
  PieceReplay replay(piece.kind, 0, column.late);
  for (const Log::Episode& episode : episodes) {
    replay(
        episode.first, episode.last(),
        [&](std::size_t step) {
          const double value = column.numbers->number(rows[step]);
          return std::isnan(value) ? 0 : static_cast<float>(std::clamp(value, -1e30, 1e30));
        },
        [&](std::size_t step, std::optional<float> sum) { totals.reals[step] = sum.value_or(0); });
  }
  Variable total = variable_of(totals, first_steps(totals.size()));
  total.kind = Variable::Kind::kHistory;
  total.sources = {piece.variable};
  total.pieces = {piece};
  return total;
}

}  // namespace

Variable action_variable(const Decisions& log, const Options& options) {
  Variable action{.name = options.action, .labels = log.action_names, .sources = {options.action}};
  action.labels.emplace_back("none");
  for (const std::uint8_t taken : log.actions) {
    action.levels.push_back(
        static_cast<std::uint16_t>(std::min<std::size_t>(taken, log.action_count())));
  }
  return action;
}

Variable reward_variable(const Decisions& log, const Options& options) {
  return variable_of({.name = options.reward, .reals = log.rewards}, first_steps(log.steps()));
}

std::vector<Variable> previous_step(const Decisions& log, const Options& options) {
  const Variable action = action_variable(log, options);
  const Variable outcome = variable_of({.name = options.reward, .reals = log.rewards},
                                       first_steps(log.steps()), {.most_values = 2, .bins = 2});
  Variable pair{.sources = {options.action, options.reward}};
  for (const std::string& taken : log.action_names) {
    for (const std::string& paid : outcome.labels)
      pair.labels.push_back(fmt::format("({}, {})", taken, paid));
  }
  // A step that was no decision is passed over in the pair, so that two actions leave few levels.
  const std::size_t passed_over = pair.count();
  for (std::size_t step = 0; step < log.steps(); ++step) {
    pair.levels.push_back(static_cast<std::uint16_t>(
        std::min((action.levels[step] * outcome.count()) + outcome.levels[step], passed_over)));
  }
  return {previous(log, log.observation), previous(log, action),
          previous(log, reward_variable(log, options)),
          recalled(log.order.episodes, pair,
                   fmt::format("previous ({}, {})", options.action, options.reward),
                   {.kind = Piece::Kind::kLag, .lag = 1},
                   {Piece::Kind::kLast, 0, true, static_cast<float>(passed_over)})};
}

std::vector<Variable> last_unusual(const Decisions& log, const Variable& column, bool late) {
  const std::optional<std::size_t> commonest = usual_level(column);
  if (!commonest) return {previous(log, column)};
  const std::size_t usual = *commonest;
  const bool ranged = column.binned && usual < column.tops.size();
  const std::string what =
      ranged && usual == 0 ? fmt::format("{} above {}", column.name, column.tops[0])
                           : fmt::format(fmt::runtime(ranged ? "{} not {}" : "{} other than {}"),
                                         column.name, column.labels[usual]);
  // 0 shares a level with 1, as by itself it would only repeat the column.
  Variable since{.name = "steps since " + what,
                 .kind = Variable::Kind::kHistory,
                 .levels = std::vector<std::uint16_t>(log.steps()),
                 .labels = {late ? "1" : "0 or 1", "2", "3 or 4", "5 to 8", "9 to 16", "17 to 32",
                            "33 to 64", "over 64", "never"},
                 .tops = {"1", "2", "4", "8", "16", "32", "64", "any"},
                 .binned = true,
                 .sources = column.sources,
                 .pieces = {{Piece::Kind::kSince, column.name}}};
  PieceReplay replay(Piece::Kind::kSince, 0, late, static_cast<float>(usual));
  for (const Log::Episode& episode : log.order.episodes) {
    replay(
        episode.first, episode.last(),
        [&](std::size_t step) { return static_cast<float>(column.levels[step]); },
        [&](std::size_t step, std::optional<float> ago) {
          const auto beyond_one =
              static_cast<std::size_t>(std::max(ago.value_or(0) - (late ? 0.0F : 1.0F), 0.0F));
          since.levels[step] = static_cast<std::uint16_t>(
              ago ? std::min<std::size_t>(std::bit_width(beyond_one), 7) : 8);
        });
  }
  return {recalled(log.order.episodes, column, "last " + what, {Piece::Kind::kLast},
                   {Piece::Kind::kLast, 0, late, static_cast<float>(usual)}),
          compacted(std::move(since), kMaxRemembered)};
}

std::vector<Piece> further_pieces(const Remembered& column, std::size_t lags) {
  const std::string& name = column.variable->name;
  std::vector<Piece> pieces;
  for (std::size_t lag = column.late || !usual_level(*column.variable) ? 2 : 1; lag <= lags; ++lag)
    pieces.push_back({Piece::Kind::kLag, name, lag});
  pieces.push_back({Piece::Kind::kFirst, name});
  if (column.numbers != nullptr) pieces.push_back({Piece::Kind::kSum, name});
  return pieces;
}

Variable piece_variable(const Decisions& log, const Remembered& column, const Piece& piece,
                        std::size_t episodes) {
  const auto wanted = std::span(log.order.episodes).first(episodes);
  if (piece.kind == Piece::Kind::kSum) return total_of(wanted, log.order.rows, column, piece);
  std::string name = "first " + piece.variable;
  if (piece.kind == Piece::Kind::kLag) {
    name = piece.lag == 1 ? "previous " + piece.variable
                          : fmt::format("{} {} steps ago", piece.variable, piece.lag);
  }
  return recalled(wanted, *column.variable, std::move(name), piece,
                  {piece.kind, piece.lag, column.late});
}

}  // namespace peephole::audit
