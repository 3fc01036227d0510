#include "peephole/audit/inference/outcome.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "peephole/audit/inference/cut_offs.h"

namespace peephole::audit {
namespace {

/// The visits for which a history's action borrows the value that it has in the observation.
constexpr double kShrinkage = 2;

/// Q by value iteration on one half of the units. A step before a cut-off is taken to lead where
/// the others of its cell do. Rewards have their mean taken off, so that where none of them leads
/// anywhere, what follows is neither good nor bad.
class RegretModel {
 public:
  RegretModel(const Decisions& log, const std::vector<std::uint32_t>& histories, int half,
              double gamma)
      : log_(log),
        histories_(histories),
        width_(log.action_count() + 1),
        values_(std::ranges::max(histories) + std::size_t{1}) {
    observations_.resize(values_.size());
    for (std::size_t step = 0; step < log.steps(); ++step)
      observations_[histories[step]] = log.observation.levels[step];
    count(half, gamma);
    // Until what is left out is a thousandth.
    const auto sweeps =
        static_cast<std::size_t>(std::min(std::log(1e-3) / std::log(gamma), 500.0)) + 1;
    for (std::size_t sweep = 0; sweep < sweeps; ++sweep) back_up(gamma);
  }

  [[nodiscard]] double regret(std::size_t step) const {
    if (log_.actions[step] == Decisions::kNone) return 0;
    const Cell& general = pooled_[(log_.observation.levels[step] * width_) + log_.actions[step]];
    if (general.count == 0) return 0;
    const auto own = numbers_.find((histories_[step] * width_) + log_.actions[step]);
    return values_[histories_[step]] -
           shrunk(own == numbers_.end() ? Cell{} : cells_[own->second], general);
  }

 private:
  struct Cell {
    double count = 0;
    /// Of the rewards alone, and with the discounted values of what followed.
    double rewards = 0;
    double targets = 0;
    /// The steps whose sequel is known, and those of them that ended an episode.
    double followed = 0;
    double ended = 0;
  };
  struct Move {
    std::uint32_t cell;
    std::uint32_t history;
    double count;
  };

  static double shrunk(const Cell& own, const Cell& general) {
    return (own.targets + (kShrinkage * general.targets / general.count)) /
           (own.count + kShrinkage);
  }

  void count(int half, double gamma) {
    std::vector<std::uint64_t> moves;
    for (const Log::Episode& episode : log_.order.episodes) {
      for (std::size_t step = episode.first; step < episode.last() && log_.halves[step] == half;
           ++step) {
        const std::size_t key =
            (histories_[step] * width_) + std::min<std::size_t>(log_.actions[step], width_ - 1);
        const auto [found, fresh] = numbers_.try_emplace(key, cells_.size());
        if (fresh) {
          cells_.emplace_back();
          keys_.push_back(key);
        }
        Cell& cell = cells_[found->second];
        ++cell.count;
        cell.rewards += log_.rewards[step] - log_.mean_reward;
        if (step + 1 < episode.last()) {
          moves.push_back((std::uint64_t{found->second} << 32U) | histories_[step + 1]);
          ++cell.followed;
        } else if (episode.terminated) {
          ++cell.followed;
          ++cell.ended;
        }
      }
    }
    std::ranges::sort(moves);
    for (std::size_t place = 0; place < moves.size(); ++place) {
      if (place == 0 || moves[place] != moves[place - 1]) {
        moves_.push_back({static_cast<std::uint32_t>(moves[place] >> 32U),
                          static_cast<std::uint32_t>(moves[place]), 0});
      }
      const Cell& from = cells_[moves_.back().cell];
      moves_.back().count += from.count / from.followed;
    }
    for (Cell& cell : cells_) {
      if (cell.ended > 0)
        cell.rewards -=
            cell.count * (cell.ended / cell.followed) * gamma * log_.mean_reward / (1 - gamma);
    }
  }

  void back_up(double gamma) {
    for (Cell& cell : cells_) cell.targets = cell.rewards;
    for (const Move& move : moves_)
      cells_[move.cell].targets += gamma * move.count * values_[move.history];
    pooled_.assign(log_.observation.count() * width_, {});
    const auto general = [&](std::size_t key) -> Cell& {
      return pooled_[(observations_[key / width_] * width_) + (key % width_)];
    };
    for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
      general(keys_[cell]).count += cells_[cell].count;
      general(keys_[cell]).targets += cells_[cell].targets;
    }
    std::vector<Cell> own(values_.size() * width_);
    for (std::size_t cell = 0; cell < cells_.size(); ++cell) own[keys_[cell]] = cells_[cell];
    for (std::size_t history = 0; history < values_.size(); ++history) {
      double best = -std::numeric_limits<double>::infinity();
      const std::size_t idle = (history * width_) + width_ - 1;
      for (std::size_t key = history * width_; key < idle; ++key) {
        if (general(key).count > 0) best = std::max(best, shrunk(own[key], general(key)));
      }
      if (std::isinf(best)) best = general(idle).count > 0 ? shrunk(own[idle], general(idle)) : 0;
      values_[history] = best;
    }
  }

  const Decisions& log_;
  const std::vector<std::uint32_t>& histories_;
  /// The actions, and one more for a step that is no decision.
  std::size_t width_;
  std::vector<double> values_;
  std::vector<std::uint16_t> observations_;
  /// Cells that were visited, by history x width + action.
  std::unordered_map<std::size_t, std::uint32_t> numbers_;
  std::vector<std::size_t> keys_;
  std::vector<Cell> cells_;
  std::vector<Cell> pooled_;
  std::vector<Move> moves_;
};

}  // namespace

Outcome::Outcome(std::vector<double> uncentred, const Decisions& log)
    : values(std::move(uncentred)), variances(log.observation.count()) {
  std::vector<double> counts(variances.size());
  std::vector<double> means(variances.size());
  double mean = 0;
  double seen = 0;
  log.each([&](std::size_t step) {
    const std::size_t cell = log.observation.levels[step];
    const double offset = values[step] - means[cell];
    means[cell] += offset / ++counts[cell];
    variances[cell] += offset * (values[step] - means[cell]);
    mean += (values[step] - mean) / ++seen;
  });
  for (std::size_t cell = 0; cell < counts.size(); ++cell)
    variances[cell] /= std::max(counts[cell], 1.0);
  for (std::size_t step = 0; step < values.size(); ++step)
    values[step] = log.actions[step] == Decisions::kNone ? 0 : values[step] - mean;
  const auto [least, most] = std::ranges::minmax(values);
  range = most - least;
}

std::vector<std::uint32_t> short_histories(const Decisions& log) {
  // Past this many pairs of a history and an action, most are seen once, and the observation
  // serves.
  constexpr std::size_t kMaxPairs = 500'000;
  const std::vector<std::uint16_t>& seen = log.observation.levels;
  std::unordered_map<std::uint64_t, std::uint32_t> numbers;
  std::vector<std::uint32_t> histories(log.steps());
  for (const Log::Episode& episode : log.order.episodes) {
    std::uint64_t past = 0xffffff;
    for (std::size_t step = episode.first; step < episode.last(); ++step) {
      histories[step] =
          numbers.try_emplace((past << 16U) | seen[step], numbers.size()).first->second;
      past = (std::uint64_t{seen[step]} << 8U) | log.actions[step];
    }
    if (numbers.size() * log.action_count() > kMaxPairs) return {seen.begin(), seen.end()};
  }
  return histories;
}

Outcome discounted_outcome(const Decisions& log, double gamma, bool with_hidden) {
  if (gamma == 0) return {log.rewards, log};
  const std::vector<std::uint32_t> histories = short_histories(log);
  std::vector<double> corrected = log.rewards;
  std::array<double, 2> means{};
  for (const int half : {0, 1}) {
    const RegretModel model(log, histories, 1 - half, gamma);
    double seen = 0;
    for (std::size_t step = 0; step < log.steps(); ++step) {
      if (log.halves[step] != half) continue;
      corrected[step] += model.regret(step);
      means[half] += (corrected[step] - means[half]) / ++seen;
    }
  }
  for (std::size_t step = 0; step < log.steps(); ++step) corrected[step] -= means[log.halves[step]];
  std::vector<double> values(log.steps());
  for (const Log::Episode& episode : log.order.episodes) {
    const double mean = means[log.halves[episode.first]];
    double later = episode.terminated ? -mean / (1 - gamma) : 0;
    for (std::size_t step = episode.last(); step-- > episode.first;) {
      values[step] = log.rewards[step] + (gamma * later);
      later = corrected[step] + (gamma * later);
    }
  }
  Outcome outcome(std::move(values), log);
  if (with_hidden)
    outcome.hidden = hidden_by_cut_offs(log, corrected, -(means[0] + means[1]) / 2, gamma);
  return outcome;
}

Outcome later_reward(const Decisions& log, std::size_t delay) {
  std::vector<double> values(log.steps());
  for (const Log::Episode& episode : log.order.episodes) {
    const double after = episode.terminated ? 0 : log.mean_reward;
    for (std::size_t step = episode.first; step < episode.last(); ++step) {
      values[step] = step + delay < episode.last() ? log.rewards[step + delay] : after;
    }
  }
  return {std::move(values), log};
}

}  // namespace peephole::audit
