#include "peephole/audit/further_rows.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "peephole/audit/inference/adjustment.h"
#include "peephole/audit/inference/effects.h"
#include "peephole/audit/inference/means.h"
#include "peephole/audit/inference/trial.h"
#include "peephole/audit/settings.h"
#include "peephole/core/error.h"
#include "peephole/log/numeral.h"
#include "peephole/rules/apply.h"

namespace peephole::audit {
namespace {

/// The weighted mean of two independent estimates, where the other has the weight `share`.
void pool(double& value, std::array<double, 2>& interval, double other,
          const std::array<double, 2>& other_interval, double share) {
  const double half =
      std::hypot((1 - share) * (interval[1] - value), share * (other_interval[1] - other));
  value += share * (other - value);
  interval = {value - half, value + half};
}

/// For each row, the place in `actions` of the one that the rule takes.
std::vector<std::uint8_t> actions_by(const rules::Rule& rule, const DataFrame& frame,
                                     const std::vector<std::string>& actions) {
  std::vector<std::string> unseen_names;
  const Series chosen = rules::apply(rule, frame, unseen_names);
  std::vector<std::uint8_t> places;
  places.reserve(chosen.labels.size());
  for (const std::string& label : chosen.labels)
    places.push_back(
        static_cast<std::uint8_t>(std::ranges::find(actions, label) - actions.begin()));
  std::vector<std::uint8_t> by_row(chosen.codes.size());
  std::ranges::transform(chosen.codes, by_row.begin(),
                         [&](std::int32_t code) { return places[static_cast<std::size_t>(code)]; });
  return by_row;
}

/// An action that the audit did not compare is a stray one, so its rows are no decisions.
void blank_other_actions(Series& column, const std::vector<std::string>& actions) {
  std::unordered_map<std::int64_t, bool> compared;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.missing(row)) continue;
    const auto [known, fresh] = compared.try_emplace(column.key(row));
    if (fresh) {
      known->second = std::ranges::any_of(
          actions, [&](const std::string& name) { return same_word(name, column.text(row)); });
    }
    if (!known->second) column.set_missing(row);
  }
}

/// A rule whose gains are to be pooled, with its action and its baseline's in each row.
struct Followed {
  Recommendation* policy;
  std::vector<std::uint8_t> own;
  std::vector<std::uint8_t> baseline;
};

void pool_gains(const Followed& followed, const Scores& scores, double share) {
  const Decisions& log = scores.log();
  ClusteredMean gain;
  ClusteredMean over_log;
  log.each([&](std::size_t step) {
    const std::uint32_t row = log.order.rows[step];
    const double own = scores(step, followed.own[row]);
    gain.add(log.order.units[step], own - scores(step, followed.baseline[row]));
    over_log.add(log.order.units[step], own - scores.outcome()[step]);
  });
  Recommendation& policy = *followed.policy;
  pool(policy.gain, policy.interval, gain.value(), gain.interval(), share);
  pool(policy.gain_over_log, policy.interval_over_log, over_log.value(), over_log.interval(),
       share);
}

}  // namespace

std::optional<std::vector<std::string>> further_columns(const Result& result) {
  if (result.effects.empty() || result.dosed ||
      (result.propensities_estimated && !result.randomized))
    return std::nullopt;
  std::set<std::string> names;
  for (const auto* policy : {&result.policy, &result.unproven_policy}) {
    if (!*policy) continue;
    for (const rules::Term& term : (*policy)->rule.terms()) names.insert(term.piece.variable);
  }
  return std::vector(names.begin(), names.end());
}

void add_further_rows(DataFrame frame, const Options& options, Result& result,
                      const std::function<void()>& check_interrupt) {
  if (!further_columns(result))
    fail("further rows need propensities or --randomized, and actions that are no dose");
  const Options whole = resolved(options);
  frame.validate();
  std::vector<Followed> followed;
  double discount = 0;
  for (auto* policy : {&result.policy, &result.unproven_policy}) {
    if (!*policy) continue;
    followed.push_back({&**policy, actions_by((*policy)->rule, frame, result.actions),
                        actions_by((*policy)->baseline, frame, result.actions)});
    if (!(*policy)->immediate) discount = whole.discount.value_or(Tester::kLongRun);
  }
  blank_other_actions(frame.columns[&frame.column(whole.action) - frame.columns.data()],
                      result.actions);

  // What these say of the log has been said of the audited part.
  std::vector<std::string> warnings;
  Decisions log = read_decisions(frame, whole, warnings);
  if (!std::ranges::equal(log.action_names, result.actions, same_word)) {
    result.warnings.push_back(fmt::format(
        "A part of the log with {} decisions was left out, as it lacks one of the actions.",
        fmt::group_digits(log.count)));
    return;
  }
  if (log.weights.empty()) weigh_as_randomized(whole, log);
  const Adjusted adjusted = adjusted_scores(frame, whole, {}, discount, log,
                                            job_runner(whole.threads, check_interrupt), warnings);

  result.valued += log.count;
  const double share = static_cast<double>(log.count) / static_cast<double>(result.valued);
  const std::vector<Effect> effects = effects_of(adjusted.scores.front());
  for (std::size_t action = 0; action < effects.size(); ++action) {
    Effect& own = result.effects[action];
    const Effect& other = effects[action];
    own.taken += other.taken;
    pool(own.mean_reward, own.interval, other.mean_reward, other.interval, share);
    pool(own.lead, own.lead_interval, other.lead, other.lead_interval, share);
  }
  for (const Followed& own : followed)
    pool_gains(own, own.policy->immediate ? adjusted.scores.front() : adjusted.scores.back(),
               share);
}

}  // namespace peephole::audit
