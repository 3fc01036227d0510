#include "peephole/audit/inference/cut_offs.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/matrix.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kMaxDelay = 64;
/// Fewer steps than this, of an observation and an action, say nothing of a delay.
constexpr double kMinFollowed = 30;
/// In standard errors.
constexpr double kClearEffect = 3;

struct Sequel {
  double steps = 0;
  double weight = 0;
  double total = 0;
  double squares = 0;
};

/// From a row of sequels for each action of one observation, fills `tails` with each action's
/// discounted effect from each delay on, if any action's whole effect is clear.
void sum_effects(Matrix<const Sequel> sequels, double gamma, Matrix<double> tails) {
  const auto actions = static_cast<double>(sequels.rows());
  std::vector<double> sums(sequels.rows());
  std::vector<double> variances(sequels.rows());
  for (std::size_t delay = sequels.columns(); delay-- > 0;) {
    const double discount = std::pow(gamma, static_cast<double>(delay + 1));
    double mean = 0;
    double shared = 0;
    bool known = true;
    for (std::size_t action = 0; action < sequels.rows(); ++action) {
      const Sequel& own = sequels[action][delay];
      known = known && own.steps >= kMinFollowed;
      if (!known) break;
      mean += own.total / own.weight / actions;
      shared += own.squares / std::pow(own.weight * actions, 2);
    }
    for (std::size_t action = 0; action < sequels.rows() && known; ++action) {
      const Sequel& own = sequels[action][delay];
      tails[action][delay] = sums[action] += discount * ((own.total / own.weight) - mean);
      variances[action] +=
          discount * discount *
          (shared + ((1 - (2 / actions)) * own.squares / (own.weight * own.weight)));
    }
  }
  for (std::size_t action = 0; action < sequels.rows(); ++action) {
    if (std::abs(sums[action]) > kClearEffect * std::sqrt(variances[action])) return;
  }
  std::ranges::fill(tails.values(), 0);
}

}  // namespace

std::vector<double> hidden_by_cut_offs(const Decisions& log, std::span<const double> rewards,
                                       double after_the_end, double gamma) {
  std::vector<double> hidden(log.steps());
  const std::size_t actions = log.action_count();
  const std::size_t cells = log.observation.count() * actions;
  if (static_cast<double>(log.count) < kMinFollowed * static_cast<double>(cells)) return hidden;
  const std::size_t longest = std::ranges::max(log.order.episodes, {}, &Log::Episode::steps).steps;
  // Until what is left out is a twentieth.
  const std::size_t delays = std::min(
      {kMaxDelay, longest - 1, 1 + static_cast<std::size_t>(std::log(0.05) / std::log(gamma))});
  const auto cell_of = [&](std::size_t step) {
    return (log.observation.levels[step] * actions) + log.actions[step];
  };
  Table<Sequel> sequels(cells, delays);
  for (const Log::Episode& episode : log.order.episodes) {
    for (std::size_t step = episode.first; step < episode.last(); ++step) {
      if (log.actions[step] == Decisions::kNone) continue;
      const std::size_t left = episode.last() - step - 1;
      const double weight = log.weights[step] * log.stabiliser(step);
      for (std::size_t delay = 0; delay < (episode.terminated ? delays : std::min(delays, left));
           ++delay) {
        const double part = weight * (delay < left ? rewards[step + 1 + delay] : after_the_end);
        Sequel& own = sequels[cell_of(step)][delay];
        own = {own.steps + 1, own.weight + weight, own.total + part, own.squares + (part * part)};
      }
    }
  }
  Table<double> tails(cells, delays);
  for (std::size_t first = 0; first < cells; first += actions)
    sum_effects(sequels.view().slice_rows(first, actions), gamma,
                tails.view().slice_rows(first, actions));
  for (const Log::Episode& episode : log.order.episodes) {
    for (std::size_t left = 0; left < std::min(delays, episode.steps) && !episode.terminated;
         ++left) {
      const std::size_t step = episode.last() - 1 - left;
      if (log.actions[step] != Decisions::kNone) hidden[step] = tails[cell_of(step)][left];
    }
  }
  return hidden;
}

}  // namespace peephole::audit
