#include "peephole/audit/candidates/screening.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/matrix.h"
#include "peephole/core/threads.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kMaxScreenedSteps = 50'000;
constexpr std::size_t kMaxKeptPieces = 3;

/// How far the chi-square of "no action's lead varies with the variable" lies above its mean, in
/// standard deviations of its cube root, which is close to normal (Wilson and Hilferty, 1931).
double interaction(const Decisions& log, const Variable& variable, std::span<const double> outcome,
                   std::span<const float> weights) {
  struct Sums {
    double weight = 0;
    double square_weight = 0;
    double total = 0;
    double squares = 0;
  };
  const std::size_t actions = log.action_count();
  Table<Sums> cells(log.observation.count() * variable.count(), actions);
  for (std::size_t step = 0; step < variable.levels.size(); ++step) {
    if (log.actions[step] == Decisions::kNone) continue;
    Sums& own = cells[(log.observation.levels[step] * variable.count()) + variable.levels[step]]
                     [log.actions[step]];
    const double weight = weights[step];
    own.weight += weight;
    own.square_weight += weight * weight;
    own.total += weight * outcome[step];
    own.squares += weight * outcome[step] * outcome[step];
  }
  double statistic = 0;
  double freedom = 0;
  for (std::size_t first = 0; first < cells.rows(); first += variable.count()) {
    Sums all;
    for (const Sums& own : cells.view().slice_rows(first, variable.count()).values()) {
      all.weight += own.weight;
      all.total += own.total;
      all.squares += own.squares;
    }
    const double variance = (all.squares / all.weight) - std::pow(all.total / all.weight, 2);
    if (!(variance > 1e-12 * all.squares / all.weight)) continue;
    // Each action against those before it, which makes the contrasts independent.
    for (std::size_t action = 1; action < actions; ++action) {
      Sums leads;
      double levels = 0;
      for (std::size_t level = 0; level < variable.count(); ++level) {
        const Sums& own = cells[first + level][action];
        Sums rest;
        for (std::size_t other = 0; other < action; ++other) {
          rest.weight += cells[first + level][other].weight;
          rest.square_weight += cells[first + level][other].square_weight;
          rest.total += cells[first + level][other].total;
        }
        if (own.weight == 0 || rest.weight == 0) continue;
        const double lead = (own.total / own.weight) - (rest.total / rest.weight);
        const double precision =
            1 / (variance * ((own.square_weight / (own.weight * own.weight)) +
                             (rest.square_weight / (rest.weight * rest.weight))));
        leads.weight += precision;
        leads.total += precision * lead;
        leads.squares += precision * lead * lead;
        ++levels;
      }
      if (levels < 2) continue;
      statistic += leads.squares - (leads.total * leads.total / leads.weight);
      freedom += levels - 1;
    }
  }
  if (freedom == 0) return 0;
  const double spread = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + spread) / std::sqrt(spread);
}

}  // namespace

std::vector<Variable> screen_pieces(const Decisions& log, std::span<const Remembered> columns,
                                    std::size_t lags, std::span<const double> outcome,
                                    std::span<const float> weights, std::size_t threads) {
  struct Hope {
    Piece piece;
    std::size_t column = 0;
    double evidence = 0;
  };
  const std::vector<Log::Episode>& episodes = log.order.episodes;
  const std::size_t longest = std::ranges::max(episodes, {}, &Log::Episode::steps).steps;
  std::vector<Hope> hopes;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (Piece& piece : further_pieces(columns[column], std::min(lags, longest - 1)))
      hopes.push_back({std::move(piece), column});
  }
  const auto read = static_cast<std::size_t>(
      std::ranges::lower_bound(episodes, kMaxScreenedSteps, {}, &Log::Episode::first) -
      episodes.begin());
  each_job(hopes.size(), threads, [&](std::size_t index) {
    Hope& hope = hopes[index];
    hope.evidence = interaction(log, piece_variable(log, columns[hope.column], hope.piece, read),
                                outcome, weights);
  });
  std::ranges::stable_sort(hopes, std::greater(), &Hope::evidence);
  const auto count = static_cast<double>(hopes.size());
  std::vector<Variable> kept;
  // About what the best of that many pieces of noise reaches in one log of a hundred.
  const double needed = std::sqrt(2 * std::log(10 * count));
  for (const Hope& hope : std::span(hopes).first(std::min(hopes.size(), kMaxKeptPieces))) {
    if (hope.evidence < needed) break;
    kept.push_back(piece_variable(log, columns[hope.column], hope.piece, episodes.size()));
    kept.back().correction = std::max(1.0, count / kMaxKeptPieces);
  }
  return kept;
}

}  // namespace peephole::audit
