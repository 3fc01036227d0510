#include "peephole/refine/trajectory_tree.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace peephole::refine {
namespace {

double sum(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

TabularPolicy tilted(TabularPolicy policy, const Table<double>& values, double step) {
  // No action's probability falls to where a later step could not bring it back.
  constexpr double kMinProbability = 1e-9;
  for (std::size_t observation = 0; observation < policy.rows(); ++observation) {
    const auto [least, most] = std::ranges::minmax(values[observation]);
    if (most - least <= 1e-12 * std::abs(most)) continue;
    const std::span row = policy[observation];
    for (std::size_t action = 0; action < row.size(); ++action) {
      row[action] *= std::exp(step * (values[observation][action] - most) / (most - least));
    }
    const double floor = kMinProbability * sum(row);
    for (double& probability : row) probability = std::max(probability, floor);
    const double total = sum(row);
    for (double& probability : row) probability /= total;
  }
  return policy;
}

TabularPolicy uniform_policy(std::size_t observations, std::size_t actions) {
  TabularPolicy policy(observations, actions);
  std::ranges::fill(policy.values(), 1 / static_cast<double>(actions));
  return policy;
}

TrajectoryTree::TrajectoryTree(const Log& log, const View& view, const TreeOptions& options)
    : log_(&log),
      options_(options),
      arcs_(1),
      arc_of_row_(log.rows()),
      counts_(view.count, log.action_count()),
      leaves_(view.count, log.action_count()) {
  arcs_.reserve(log.rows() + 1);
  std::vector<std::uint32_t> first_child(log.rows() + 1);
  std::vector<std::uint32_t> next_sibling(log.rows() + 1);
  for (const Log::Episode& episode : log.episodes()) {
    std::uint32_t parent = 0;
    for (std::size_t row = episode.first; row < episode.last(); ++row) {
      const std::uint32_t observation = view(log, row);
      const auto pair =
          static_cast<std::uint32_t>((observation * log.action_count()) + log.action(row));
      auto node = static_cast<std::uint32_t>(arcs_.size());
      std::uint32_t arc = first_child[parent];
      for (; arc != 0 && arcs_[arc].pair != pair; arc = next_sibling[arc]) {
        if (arcs_[arc].observation == observation) node = arcs_[arc].node;
      }
      if (arc == 0) {
        arc = static_cast<std::uint32_t>(arcs_.size());
        arcs_.push_back({parent, observation, pair, node});
        next_sibling[arc] = std::exchange(first_child[parent], arc);
      }
      parent = arc_of_row_[row] = arc;
    }
  }
  leads_.resize(arcs_.size());
  reweight(std::vector<std::uint32_t>(log.episodes().size(), 1));
}

void TrajectoryTree::reweight(std::span<const std::uint32_t> weights) {
  for (Arc& arc : arcs_) arc.rewards = arc.count = arc.node_count = 0;
  std::ranges::fill(counts_.values(), 0);
  Table<double> return_sums(counts_.rows(), counts_.columns());
  for (std::size_t number = 0; number < weights.size(); ++number) {
    const Log::Episode& episode = log_->episodes()[number];
    const auto weight = static_cast<float>(weights[number]);
    double later = 0;
    for (std::size_t row = episode.last(); weight > 0 && row-- > episode.first;) {
      Arc& arc = arcs_[arc_of_row_[row]];
      later = log_->reward(row) + (options_.gamma * later);
      arc.count += weight;
      arc.rewards += weight * log_->reward(row);
      arcs_[arc.node].node_count += weight;
      counts_.values()[arc.pair] += weight;
      return_sums.values()[arc.pair] += weight * later;
    }
    arcs_[0].count += weight;
  }
  for (Arc& arc : arcs_) arc.node_count = arcs_[arc.node].node_count;
  set_leaves(return_sums);
}

void TrajectoryTree::set_leaves(const Table<double>& return_sums) {
  constexpr double kUntriedCount = 0.5;
  for (std::size_t observation = 0; observation < counts_.rows(); ++observation) {
    const double total = std::max(visits(observation), 1.0);
    for (std::size_t action = 0; action < counts_.columns(); ++action) {
      const double count = counts_[observation][action];
      const double mean = count > 0 ? return_sums[observation][action] / count
                                    : sum(return_sums[observation]) / total;
      leaves_[observation][action] =
          mean + (options_.bonus * std::sqrt(std::log(total) / std::max(count, kUntriedCount)));
    }
  }
}

double TrajectoryTree::value(const TabularPolicy& policy) {
  // A node's value is that of leaves alone, corrected for each action that was tried there.
  std::vector<double> of_leaves(policy.rows());
  for (std::size_t seen = 0; seen < policy.rows(); ++seen) {
    of_leaves[seen] =
        std::inner_product(policy[seen].begin(), policy[seen].end(), leaves_[seen].begin(), 0.0);
  }
  // For each arc, the sum over the nodes under it of visits x value.
  std::vector<double>& below = scratch_;
  below.assign(arcs_.size(), 0);
  for (std::size_t index = arcs_.size(); --index > 0;) {
    const Arc& arc = arcs_[index];
    const double share = arc.count > 0 ? 1 / (arc.count + options_.pseudo_count) : 0;
    leads_[index] = share * (arc.rewards - (arc.count * leaves_.values()[arc.pair]) +
                             (options_.gamma * below[index]));
    below[arc.parent] += (arc.count * of_leaves[arc.observation]) +
                         (arc.node_count * policy.values()[arc.pair] * leads_[index]);
  }
  return arcs_[0].count > 0 ? below[0] / arcs_[0].count : 0;
}

Table<double> TrajectoryTree::mean_action_values(const TabularPolicy& policy) {
  // Arcs reached less often than this change nothing, and would be slow as denormal numbers.
  constexpr double kUnreached = 1e-100;
  Table<double> values(policy.rows(), policy.columns());
  std::vector<double> reach(policy.rows());
  // For each arc, the discounted probability of reaching a node under it, for each visit to that
  // node.
  std::vector<double>& onward = scratch_;
  onward.assign(arcs_.size(), 0);
  onward[0] = 1;
  for (std::size_t index = 1; index < arcs_.size(); ++index) {
    const Arc& arc = arcs_[index];
    if (arc.count == 0 || onward[arc.parent] < kUnreached) continue;
    const double at_node = onward[arc.parent] * arc.node_count;
    reach[arc.observation] += onward[arc.parent] * arc.count;
    values.values()[arc.pair] += at_node * leads_[index];
    onward[index] =
        at_node * policy.values()[arc.pair] * options_.gamma / (arc.count + options_.pseudo_count);
  }
  for (std::size_t seen = 0; seen < policy.rows(); ++seen) {
    for (std::size_t action = 0; action < policy.columns(); ++action) {
      double& mean = values[seen][action];
      mean = leaves_[seen][action] + (reach[seen] > 0 ? mean / reach[seen] : 0);
    }
  }
  return values;
}

double TrajectoryTree::optimize(TabularPolicy& policy, std::size_t rounds) {
  double best = value(policy);
  Table<double> values = mean_action_values(policy);
  double step = 1;
  for (std::size_t round = 0; round < rounds; ++round) {
    TabularPolicy trial = tilted(policy, values, step);
    if (const double found = value(trial); found >= best) {
      best = found;
      policy = std::move(trial);
      values = mean_action_values(policy);
      step *= 2;
    } else {
      step /= 4;
    }
  }
  return best;
}

std::size_t TrajectoryTree::nodes() const {
  std::size_t count = 0;
  for (std::size_t index = 1; index < arcs_.size(); ++index)
    count += arcs_[index].node == index ? 1 : 0;
  return count;
}

double TrajectoryTree::visits(std::size_t observation) const { return sum(counts_[observation]); }

}  // namespace peephole::refine
