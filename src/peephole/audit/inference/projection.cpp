#include "peephole/audit/inference/projection.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "peephole/refine/trajectory_tree.h"

namespace peephole::audit {
namespace {

using refine::TabularPolicy;

/// Longer episodes are projected from this many steps, in proportion.
constexpr std::size_t kLongestProjection = 200;
/// The most transitions x steps for one evaluation.
constexpr std::size_t kMaxWork = 2'000'000;

class EpisodeModel {
 public:
  EpisodeModel(const Weighted& data, Cut cut, std::span<const std::uint32_t> histories)
      : actions_(data.log.action_count()) {
    const Decisions& log = data.log;
    const auto state_of = [&](std::size_t step) {
      return (std::size_t{2} * histories[step]) + cut.side(data.variable.levels[step]);
    };
    const std::size_t states = 2 * (std::ranges::max(histories) + std::size_t{1});
    groups_.resize(states);
    starts_.resize(states);
    cells_.resize(states * actions_);
    std::unordered_map<std::size_t, double> moves;
    // A step that is no decision goes the same way whatever the policy, so its reward is left out
    // and the model passes from one decision to the next.
    for (const Log::Episode& episode : log.order.episodes) {
      std::size_t from = cells_.size();
      double weight = 1 / static_cast<double>(log.order.episodes.size());
      for (std::size_t step = episode.first; step < episode.last(); ++step) {
        if (log.actions[step] == Decisions::kNone) continue;
        const std::size_t state = state_of(step);
        groups_[state] = (std::size_t{2} * log.observation.levels[step]) + (state % 2);
        if (from == cells_.size()) {
          starts_[state] += weight;
        } else {
          moves[(from * states) + state] += weight;
          cells_[from].onward += weight;
        }
        from = (state * actions_) + log.actions[step];
        weight = data.weights[step];
        cells_[from].weight += weight;
        cells_[from].reward += weight * (log.rewards[step] - log.mean_reward);
      }
      if (episode.terminated && from < cells_.size()) cells_[from].onward += weight;
    }
    for (const auto& [key, weight] : std::map(moves.begin(), moves.end())) {
      moves_.push_back({key / states, key % states, weight / cells_[key / states].onward});
      cells_[key / states].going_on += weight / cells_[key / states].onward;
    }
    mean_ = log.mean_reward;
    for (Cell& cell : cells_) cell.reward = cell.weight > 0 ? cell.reward / cell.weight : 0;
  }

  [[nodiscard]] std::size_t size() const { return moves_.size() + cells_.size(); }

  /// The best value found from `policy`, whose rows are the groups shifted right by `shift`.
  double optimize(TabularPolicy& policy, unsigned shift, std::size_t horizon) const {
    Table<double> values(policy.rows(), actions_);
    double best = evaluate(policy, shift, horizon, values);
    Table<double> trial_values = values;
    double step = 1;
    for (int round = 0; round < 40; ++round) {
      TabularPolicy trial = refine::tilted(policy, values, step);
      const double found = evaluate(trial, shift, horizon, trial_values);
      step *= found >= best ? 2 : 0.25;
      if (found < best) continue;
      best = found;
      policy = std::move(trial);
      values = trial_values;
    }
    return best;
  }

 private:
  struct Cell {
    double weight = 0;
    /// Less the log's mean, so that what was never tried or never followed is worth the mean.
    double reward = 0;
    /// The weight of the steps whose sequel is known, and the probability that it is not the end.
    double onward = 0;
    double going_on = 0;
  };
  struct Move {
    std::size_t cell;
    std::size_t state;
    double probability;
  };

  /// Also fills `gradient` with each action's value, summed over the visits to its row.
  double evaluate(const TabularPolicy& policy, unsigned shift, std::size_t horizon,
                  Table<double>& gradient) const {
    const std::size_t states = starts_.size();
    std::vector<double> probabilities(cells_.size());
    for (std::size_t cell = 0; cell < cells_.size(); ++cell)
      probabilities[cell] = policy[groups_[cell / actions_] >> shift][cell % actions_];
    Table<double> reach(horizon + 1, states);
    std::ranges::copy(starts_, reach[0].begin());
    std::vector<double> cells(cells_.size());
    for (std::size_t time = 0; time < horizon; ++time) {
      for (std::size_t cell = 0; cell < cells.size(); ++cell)
        cells[cell] = reach[time][cell / actions_] * probabilities[cell];
      for (const Move& move : moves_)
        reach[time + 1][move.state] += cells[move.cell] * move.probability;
    }
    std::ranges::fill(gradient.values(), 0);
    std::vector<double> values(states);
    for (std::size_t time = horizon; time-- > 0;) {
      const double forgone = mean_ * static_cast<double>(horizon - time - 1);
      std::ranges::transform(cells_, cells.begin(), [&](const Cell& cell) {
        return cell.reward - (cell.onward > 0 ? (1 - cell.going_on) * forgone : 0);
      });
      for (const Move& move : moves_) cells[move.cell] += move.probability * values[move.state];
      for (std::size_t state = 0, cell = 0; state < states; ++state) {
        values[state] = 0;
        for (double& sum : gradient[groups_[state] >> shift]) {
          sum += reach[time][state] * cells[cell];
          values[state] += probabilities[cell] * cells[cell];
          ++cell;
        }
      }
    }
    return std::inner_product(starts_.begin(), starts_.end(), values.begin(), 0.0);
  }

  std::size_t actions_;
  double mean_ = 0;
  /// For each state, 2 x its observation + its side.
  std::vector<std::size_t> groups_;
  std::vector<double> starts_;
  std::vector<Cell> cells_;
  std::vector<Move> moves_;
};

}  // namespace

double projected_gain(const Weighted& data, Cut cut, std::span<const std::uint32_t> histories) {
  const Decisions& log = data.log;
  const EpisodeModel model(data, cut, histories);
  // Episodes that end by themselves do so in the model too, and need room to.
  const bool ending = std::ranges::any_of(log.order.episodes, &Log::Episode::terminated);
  const double length =
      ending ? static_cast<double>(
                   std::ranges::max(log.order.episodes, {}, &Log::Episode::steps).steps)
             : std::max(1.0, static_cast<double>(log.count) /
                                 static_cast<double>(log.order.episodes.size()));
  const std::size_t horizon = std::min({static_cast<std::size_t>(std::lround(length)),
                                        kLongestProjection, 1 + (kMaxWork / model.size())});

  TabularPolicy unsplit = refine::uniform_policy(log.observation.count(), log.action_count());
  const double before = model.optimize(unsplit, 1, horizon);
  TabularPolicy fresh = refine::uniform_policy(2 * unsplit.rows(), log.action_count());
  TabularPolicy warm = fresh;
  for (std::size_t group = 0; group < warm.rows(); ++group)
    std::ranges::copy(unsplit[group / 2], warm[group].begin());
  const double after =
      std::max(model.optimize(fresh, 0, horizon), model.optimize(warm, 0, horizon));
  return (after - before) * length / static_cast<double>(horizon);
}

}  // namespace peephole::audit
