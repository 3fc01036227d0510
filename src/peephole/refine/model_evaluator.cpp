#include "peephole/refine/model_evaluator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace peephole::refine {
namespace {

Choices likeliest(const TabularPolicy& policy, std::size_t observations) {
  Choices choices(observations);
  for (std::size_t seen = 0; seen < std::min(observations, policy.rows()); ++seen) {
    choices[seen] =
        static_cast<std::uint32_t>(std::ranges::max_element(policy[seen]) - policy[seen].begin());
  }
  return choices;
}

class ModelEvaluator final : public Evaluator {
 public:
  ModelEvaluator(const Log& log, const Config& config)
      : log_(&log),
        config_(config),
        grain_(config.evaluator == Config::Evaluator::kHistory ? TabularModel::Grain::kHistory
                                                               : TabularModel::Grain::kFeatures),
        model_(grain_, log.action_count()) {}

  Plan plan(const View& view, const TabularPolicy& last, Outlook outlook, Random& random) override {
    if (grain_ == TabularModel::Grain::kHistory &&
        !std::equal(counted_as_.begin(), counted_as_.end(), view.of_state.begin())) {
      model_ = TabularModel(grain_, log_->action_count());
    }
    counted_as_ = view.of_state;
    model_.take(*log_, view, view);
    Choices choices = likeliest(last, view.count);
    PolicySearch search = search_in(model_, *log_, config_, outlook);
    const double value =
        search.improve(seen(model_, view), choices, restarts(search, view), random);
    return {certain(choices), value};
  }

  Comparison compare(const View& present, const Plan& plan, const View& other, Outlook outlook,
                     Random& random) const override {
    // Both policies are valued in one model, or a finer model's other errors would count as gain.
    std::optional<TabularModel> joint;
    if (grain_ == TabularModel::Grain::kHistory || !other.labels.empty()) {
      joint.emplace(grain_, log_->action_count()).take(*log_, present, other);
    }
    const TabularModel& model = joint ? *joint : model_;
    PolicySearch search = search_in(model, *log_, config_, outlook);
    Choices old = likeliest(plan.policy, present.count);
    double before =
        joint ? search.improve(seen(model, present), old, restarts(search, present), random)
              : plan.value;
    Choices choices = likeliest(carried_over(certain(old), present, other), other.count);
    const std::vector<std::uint32_t> finer = seen(model, other);
    const auto fresh = std::ranges::find(finer, present.count);
    const bool hurried = search.effort(other.count) > kAffordable && fresh != finer.end();
    const double after =
        hurried
            ? search.adjust(finer, choices,
                            std::array{present(*log_, model.rows()[fresh - finer.begin()]), *fresh})
            : search.improve(finer, choices, restarts(search, other), random);
    if (after > before && !hurried) {
      // The restarts may have found a better policy that needs nothing of the other view.
      old = likeliest(carried_over(certain(choices), other, present), present.count);
      before = std::max(before, search.improve(seen(model, present), old, 0, random));
    }
    const double worth = std::max(before - search.blind_value(), 0.0);
    const double rounding =
        1e-5 * (log_->greatest_reward() - log_->least_reward()) / (1 - config_.gamma);
    return {certain(choices), after - before, after - before,
            (config_.min_gain * worth) + rounding};
  }

 private:
  /// A search is cut down to about this effort: first its restarts, and then, for a split, all but
  /// the two halves' actions.
  static constexpr std::size_t kAffordable = 40'000;

  [[nodiscard]] std::size_t restarts(const PolicySearch& search, const View& view) const {
    return std::min(config_.restarts, kAffordable / search.effort(view.count));
  }

  [[nodiscard]] std::vector<std::uint32_t> seen(const TabularModel& model, const View& view) const {
    std::vector<std::uint32_t> observations(model.states());
    std::ranges::transform(model.rows(), observations.begin(),
                           [&](std::size_t row) { return view(*log_, row); });
    return observations;
  }

  [[nodiscard]] TabularPolicy certain(const Choices& choices) const {
    TabularPolicy policy(choices.size(), log_->action_count());
    for (std::size_t seen = 0; seen < choices.size(); ++seen) policy[seen][choices[seen]] = 1;
    return policy;
  }

  const Log* log_;
  Config config_;
  TabularModel::Grain grain_;
  TabularModel model_;
  /// The observation of each state when `model_` was counted.
  std::vector<std::uint32_t> counted_as_;
};

}  // namespace

PolicySearch search_in(const TabularModel& model, const Log& log, const Config& config,
                       Outlook outlook) {
  // Where every episode has ended by itself, "for ever" is twice the longest.
  const double forever = (1 - std::pow(config.gamma, 2 * log.longest_life())) / (1 - config.gamma);
  const double least = log.least_reward();
  // While every reward has been 0, there must still be something to hope for.
  const double most = log.greatest_reward() == least ? 1 : log.greatest_reward();
  const Prior prior = outlook == Outlook::kOptimistic ? Prior{config.pseudo_count, most * forever}
                                                      : Prior{1e-9, least * forever};
  return {model, config.gamma, prior, (most - least) * forever};
}

std::unique_ptr<Evaluator> model_evaluator(const Log& log, const Config& config) {
  return std::make_unique<ModelEvaluator>(log, config);
}

}  // namespace peephole::refine
