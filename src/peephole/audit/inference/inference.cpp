#include "peephole/audit/inference/inference.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "peephole/audit/inference/tails.h"

namespace peephole::audit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The largest lead of any other action over `rival` on either side, in standard errors. It looks
/// no further once that reaches `enough`.
double case_against(const Cells& cells, std::size_t observation, std::size_t rival, double enough) {
  double largest = -kInfinity;
  for (const std::size_t group : {2 * observation, (2 * observation) + 1}) {
    for (std::size_t action = 0; action < cells.actions() && cells.testable(group, rival);
         ++action) {
      if (action == rival || !cells.testable(group, action)) continue;
      const double lead = cells.lead(group, action, rival);
      largest = std::max(largest, lead == 0 ? 0 : lead / cells.error(group, action, rival));
      if (largest >= enough) return largest;
    }
  }
  return largest;
}

std::optional<Contrast> contrast_in(const Cells& cells, std::size_t observation) {
  const std::array groups{2 * observation, (2 * observation) + 1};
  Contrast contrast{.observation = observation};
  double weakest = kInfinity;
  double fewest = kInfinity;
  double best_unsplit = -kInfinity;
  double tested = 0;
  bool bridged = false;
  std::array<double, 2> best{-kInfinity, -kInfinity};
  for (std::size_t action = 0; action < cells.actions(); ++action) {
    if (!cells.testable(groups[0], action) && !cells.testable(groups[1], action)) continue;
    ++tested;
    weakest = std::min(weakest, case_against(cells, observation, action, weakest));
    double value = 0;
    for (const std::size_t side : {0, 1}) {
      // A few rows still count here, or a tiny side would rule out the best action on the other.
      const double mean = cells.mean(groups[side], action);
      value +=
          cells.weight(groups[side], action) > 0 ? cells.share(groups[side]) * mean : -kInfinity;
      if (!cells.testable(groups[side], action)) continue;
      fewest = std::min(fewest, cells.units(groups[side], action));
      if (mean > best[side]) contrast.best[side] = action;
      best[side] = std::max(best[side], mean);
    }
    bridged = bridged || (cells.testable(groups[0], action) && cells.testable(groups[1], action));
    if (value > best_unsplit) contrast.unsplit = action;
    best_unsplit = std::max(best_unsplit, value);
  }
  if (tested < 2 || !bridged) return std::nullopt;
  // With two actions, the two rivals must be beaten on different sides, which needs no correction.
  if (weakest > 0)
    contrast.p =
        std::min(1.0, (tested == 2 ? 1 : 2 * (tested - 1)) * student_tail(weakest, fewest - 1));
  return contrast;
}

}  // namespace

std::vector<Contrast> contrasts(const Cells& cells) {
  std::vector<Contrast> all;
  for (std::size_t observation = 0; observation < cells.observations(); ++observation) {
    if (const auto contrast = contrast_in(cells, observation)) all.push_back(*contrast);
  }
  return all;
}

double combined_p(std::span<const Contrast> each) {
  std::vector<double> p_values(each.size());
  std::ranges::transform(each, p_values.begin(), &Contrast::p);
  return combined(p_values);
}

double worth_of(const Cells& cells, std::span<const Contrast> rules) {
  double worth = 0;
  for (const Contrast& rule : rules) {
    for (const std::size_t side : {0, 1}) {
      const std::size_t group = (2 * rule.observation) + side;
      worth += cells.share(group) * cells.lead(group, rule.best[side], rule.unsplit);
    }
  }
  return worth;
}

Gain gain_of(const Cells& cells, std::span<const Contrast> rules) {
  const Weighted& data = cells.sums().data;
  const auto decisions = static_cast<double>(data.log.count);
  // A decision's influence on the gain is its cell's offset + slope x w (y - q).
  struct Influence {
    double offset = 0;
    double slope = 0;
    double mean = 0;
  };
  std::vector<Influence> influences(2 * cells.observations() * cells.actions());
  Gain gain{worth_of(cells, rules)};
  for (const Contrast& rule : rules) {
    for (const std::size_t side : {0, 1}) {
      const std::size_t group = (2 * rule.observation) + side;
      const double lead = cells.lead(group, rule.best[side], rule.unsplit);
      if (lead == 0) continue;
      for (std::size_t action = 0; action < cells.actions(); ++action) {
        const double sign = (action == rule.best[side] ? 1 : 0) - (action == rule.unsplit ? 1 : 0);
        influences[(group * cells.actions()) + action] = {
            lead / decisions,
            sign == 0 ? 0 : sign * cells.share(group) / cells.weight(group, action),
            cells.mean(group, action)};
      }
    }
  }
  if (gain.value == 0) return gain;

  const double each = gain.value / decisions;
  double independent = 0;
  double clustered = 0;
  double own = 0;
  double units = 0;
  std::uint32_t unit = ~std::uint32_t{0};
  data.log.each([&](std::size_t step) {
    if (std::exchange(unit, data.log.order.units[step]) != data.log.order.units[step]) {
      clustered += own * own;
      own = 0;
      ++units;
    }
    const Influence& cell =
        influences[(cells.group_of(step) * cells.actions()) + data.log.actions[step]];
    const double influence =
        cell.offset - each +
        (cell.slope * data.weights[step] * (cells.sums().outcome.values[step] - cell.mean));
    own += influence;
    independent += influence * influence;
  });
  units = std::max(units, 2.0);
  const double half =
      student_quantile(0.025, units - 1) *
      std::sqrt(std::max(independent, (clustered + (own * own)) * units / (units - 1)));
  gain.interval = {gain.value - half, gain.value + half};
  return gain;
}

Bounds::Bounds(std::size_t actions) : quantiles_(200) {
  const double tail = 0.05 / static_cast<double>(actions * (actions - 1));
  for (std::size_t units = 2; units < quantiles_.size(); ++units)
    quantiles_[units] = student_quantile(tail, static_cast<double>(units - 1));
}

double Bounds::upper_lead(const Cells& cells, std::size_t group, std::size_t rival,
                          std::span<const std::size_t> testable, std::size_t tried) const {
  double most = tried > 1 && testable.size() < tried ? cells.sums().outcome.range : 0;
  if (!cells.testable(group, rival)) return most;
  for (const std::size_t action : testable) {
    if (action == rival) continue;
    const auto units =
        static_cast<std::size_t>(std::min(cells.units(group, action), cells.units(group, rival)));
    most = std::max(most, cells.lead(group, action, rival) +
                              (quantiles_[std::min(units, quantiles_.size() - 1)] *
                               cells.error(group, action, rival)));
  }
  return most;
}

double Bounds::operator()(const Cells& cells) const {
  double bound = 0;
  std::vector<std::size_t> tried;
  std::array<std::vector<std::size_t>, 2> testable;
  for (std::size_t first = 0; first < 2 * cells.observations(); first += 2) {
    if (cells.share(first) == 0 || cells.share(first + 1) == 0) continue;
    tried.clear();
    for (std::size_t action = 0; action < cells.actions(); ++action) {
      if (cells.units(first, action) + cells.units(first + 1, action) > 0) tried.push_back(action);
    }
    for (const std::size_t side : {0, 1}) {
      testable[side].clear();
      std::ranges::copy_if(tried, std::back_inserter(testable[side]), [&](std::size_t action) {
        return cells.testable(first + side, action);
      });
    }
    double least = kInfinity;
    for (const std::size_t rival : tried) {
      double sum = 0;
      for (std::size_t side = 0; side < 2 && sum < least; ++side) {
        sum += cells.share(first + side) *
               upper_lead(cells, first + side, rival, testable[side], tried.size());
      }
      least = std::min(least, sum);
    }
    bound += least;
  }
  return bound;
}

}  // namespace peephole::audit
