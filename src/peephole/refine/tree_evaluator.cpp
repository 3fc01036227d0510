#include <algorithm>
#include <cmath>

#include "peephole/refine/evaluator.h"

namespace peephole::refine {
namespace {

/// KL(old || fresh), weighted by visits, after 1% of uniform is mixed into both.
double divergence(const TabularPolicy& old, const TabularPolicy& fresh,
                  const TrajectoryTree& tree) {
  const auto mixed = [&](double probability) {
    return (0.99 * probability) + (0.01 / static_cast<double>(old.columns()));
  };
  double sum = 0;
  double visits = 0;
  for (std::size_t seen = 0; seen < old.rows(); ++seen) {
    visits += tree.visits(seen);
    for (std::size_t action = 0; action < old.columns(); ++action) {
      const double probability = mixed(old[seen][action]);
      sum += tree.visits(seen) * probability * std::log(probability / mixed(fresh[seen][action]));
    }
  }
  return sum / visits;
}

class TreeEvaluator final : public Evaluator {
 public:
  TreeEvaluator(const Log& log, Config config) : log_(&log), config_(std::move(config)) {}

  Plan plan(const View& view, const TabularPolicy& /*last*/, Outlook outlook,
            Random& /*random*/) override {
    TrajectoryTree tree(*log_, view, options(outlook));
    return optimized(tree, view);
  }

  Comparison compare(const View& present, const Plan& plan, const View& other, Outlook outlook,
                     Random& random) const override {
    TrajectoryTree tree(*log_, other, options(outlook));
    Plan found = optimized(tree, other);
    const double change = divergence(carried_over(plan.policy, present, other), found.policy, tree);
    const double gain = found.value - plan.value;
    const double evidence =
        config_.bootstrap < 2 ? gain : deviations_above(plan.value, tree, found.policy, random);
    return {std::move(found.policy), gain, change * evidence, config_.threshold};
  }

 private:
  [[nodiscard]] double reward_size() const {
    const double size = std::max(log_->greatest_reward(), -log_->least_reward());
    return size > 0 ? size : 1;
  }

  [[nodiscard]] TreeOptions options(Outlook outlook) const {
    return {config_.gamma, config_.pseudo_count,
            outlook == Outlook::kOptimistic ? config_.bonus * reward_size() : 0};
  }

  [[nodiscard]] Plan optimized(TrajectoryTree& tree, const View& view) const {
    Plan plan{uniform_policy(view.count, log_->action_count())};
    plan.value = tree.optimize(plan.policy);
    return plan;
  }

  /// How far the policy's mean value over bootstrap samples of the episodes lies above `old`.
  double deviations_above(double old, TrajectoryTree& tree, const TabularPolicy& policy,
                          Random& random) const {
    std::vector<std::uint32_t> weights(log_->episodes().size());
    double sum = 0;
    double squares = 0;
    for (std::size_t sample = 0; sample < config_.bootstrap; ++sample) {
      std::ranges::fill(weights, 0);
      for (std::size_t draw = 0; draw < weights.size(); ++draw)
        ++weights[random.below(weights.size())];
      tree.reweight(weights);
      const double lead = tree.value(policy) - old;
      sum += lead;
      squares += lead * lead;
    }
    const auto count = static_cast<double>(config_.bootstrap);
    const double variance = std::max(squares - (sum * sum / count), 0.0) / (count - 1);
    // Equal episodes have no spread, which would make any gain certain.
    return sum / count / std::max(std::sqrt(variance), 0.01 * reward_size());
  }

  const Log* log_;
  Config config_;
};

}  // namespace

std::unique_ptr<Evaluator> tree_evaluator(const Log& log, const Config& config) {
  return std::make_unique<TreeEvaluator>(log, config);
}

}  // namespace peephole::refine
