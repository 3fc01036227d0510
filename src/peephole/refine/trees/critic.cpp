#include "peephole/refine/trees/critic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "peephole/refine/trees/fitter.h"

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kMaxExplored = 30'000;
constexpr std::size_t kValueBins = 16;
constexpr double kEffortForAFit = 1e7;

struct ExploredStep {
  std::uint32_t action;
  float probability;
  float reward;
  /// Its number in the episode.
  std::size_t step;
  bool last;
};

/// Backfits a step function of each column, and one of the time, to the discounted returns.
std::vector<double> baseline_of(std::span<const ExploredStep> steps, const BinnedRows& table,
                                double gamma) {
  constexpr int kPasses = 3;
  constexpr double kRate = 0.4;
  constexpr double kShrinkage = 20;
  std::vector<double> returns(steps.size() + 1);
  for (std::size_t row = steps.size(); row-- > 0;)
    returns[row] = steps[row].reward + (steps[row].last ? 0 : gamma * returns[row + 1]);
  returns.pop_back();
  std::vector<double> values(steps.size(), std::reduce(returns.begin(), returns.end()) /
                                               static_cast<double>(steps.size()));
  const auto improve = [&](const auto& bin_of) {
    std::array<double, kValueBins + 1> sums{}, counts{};
    for (std::size_t row = 0; row < steps.size(); ++row) {
      sums[bin_of(row)] += returns[row] - values[row];
      ++counts[bin_of(row)];
    }
    for (std::size_t row = 0; row < steps.size(); ++row)
      values[row] += kRate * sums[bin_of(row)] / (counts[bin_of(row)] + kShrinkage);
  };
  const std::size_t longest = std::ranges::max(steps, {}, &ExploredStep::step).step + 1;
  for (int pass = 0; pass < kPasses; ++pass) {
    improve([&](std::size_t row) { return steps[row].step * kValueBins / longest; });
    for (const BinnedRows::Bins& bins : table.columns)
      improve([&](std::size_t row) { return bins.codes[row] * kValueBins / bins.count; });
  }
  return values;
}

/// From generalised advantages, each divided by its action's probability.
Table<float> costs_of(std::span<const ExploredStep> steps, std::span<const double> values,
                      std::size_t actions, double gamma, double lambda) {
  Table<float> costs(steps.size(), actions);
  double advantage = 0;
  for (std::size_t row = steps.size(); row-- > 0;) {
    const ExploredStep& own = steps[row];
    const double later = own.last ? 0 : gamma * (values[row + 1] + (lambda * advantage));
    advantage = own.reward + later - values[row];
    const auto gain = static_cast<float>(advantage / own.probability);
    std::ranges::fill(costs[row], std::max(gain, 0.0F));
    costs[row][own.action] = std::max(-gain, 0.0F);
  }
  return costs;
}

}  // namespace

std::vector<Tree> fits_to_advantages(const Tree& tree, Playground& playground,
                                     const Vocabulary& vocabulary, const Limits& limits,
                                     double gamma, double until, Random& random) {
  const std::size_t actions = vocabulary.action_count();
  const double epsilon =
      std::exp(random.uniform(std::log(0.1), std::log(tree.is_leaf() ? 1 : 0.5)));
  RowSample sample(playground.width(), kMaxExplored);
  std::vector<ExploredStep> steps;
  while (playground.has_time(until) && steps.size() < sample.capacity()) {
    const auto choose = [&](Row row, const Teacher::Step& /*step*/) {
      return random.chance(epsilon) ? static_cast<std::uint32_t>(random.below(actions))
                                    : tree.act(row);
    };
    const Episode episode = playground.play(
        choose, {.seed = steps.empty() ? std::optional(random.next()) : std::nullopt});
    const std::size_t count = std::min(episode.steps(), sample.capacity() - steps.size());
    for (std::size_t step = 0; step < count; ++step) {
      const bool usual = episode.actions[step] == tree.act(episode.row(step));
      const double probability =
          (epsilon / static_cast<double>(actions)) + (usual ? 1 - epsilon : 0);
      steps.push_back({episode.actions[step], static_cast<float>(probability),
                       episode.rewards[step], step, step + 1 == count});
      sample.add(episode.row(step), random);
    }
  }
  if (steps.empty()) return {};
  const BinnedRows table(sample.rows(), vocabulary.columns(), vocabulary);
  const std::vector<double> values = baseline_of(steps, table, gamma);
  std::vector<Tree> trees;
  for (const double lambda : {0.7, 1.0}) {
    const Table<float> costs = costs_of(steps, values, actions, gamma, lambda);
    Fitter fitter(table, costs, vocabulary, limits, random);
    // About what a split fitted to noise saves. It only has to favour plain cuts.
    const double price = std::sqrt(std::inner_product(costs.values().begin(), costs.values().end(),
                                                      costs.values().begin(), 0.0)) /
                         10;
    const auto size = [&](std::size_t leaves) {
      return Fitter::Size{std::min(leaves, limits.max_leaves), price};
    };
    for (const std::size_t more : {0, 1, 2, 4}) {
      trees.push_back(fitter.resized(tree, size(tree.leaves() + more)));
      trees.push_back(fitter.altered(tree, size(tree.leaves() + (more / 2))));
      trees.push_back(
          fitter.fit(limits.frame, size(limits.frame.leaves() + more + 1), kEffortForAFit));
    }
  }
  return trees;
}

}  // namespace peephole::refine::trees
