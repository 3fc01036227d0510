#include "peephole/audit/inference/trial.h"

#include <algorithm>
#include <map>

#include "peephole/audit/inference/propensities.h"
#include "peephole/audit/inference/tails.h"

namespace peephole::audit {

/// The cut with the smallest p-value, which is corrected for their number.
struct Tester::Search {
  Cells cells;
  std::vector<Contrast> each;
  double p = 1;
};

namespace {

/// Those of the observations whose own evidence is good, or else the best, by what they add.
std::vector<Contrast> changing(const Cells& cells, std::vector<Contrast> each, bool promising) {
  const double needed =
      each.empty() ? 0 : std::max(Tester::kLevel, std::ranges::min(each, {}, &Contrast::p).p);
  std::erase_if(each, [&](const Contrast& own) {
    return own.best[0] == own.best[1] || (promising && own.p > needed);
  });
  std::ranges::stable_sort(each, std::greater(),
                           [&](const Contrast& own) { return worth_of(cells, {&own, 1}); });
  return each;
}

void describe(const Cells& cells, Trial& trial) {
  const Decisions& log = cells.sums().data.log;
  for (const Contrast& own : trial.rules) {
    std::uint64_t present = 0;
    for (const LevelSums::Sums& sums : std::ranges::equal_range(
             cells.sums().sums, own.observation, std::less<>(), &LevelSums::Sums::observation))
      present |= std::uint64_t{1} << sums.level;
    Rule& rule = trial.finding.rules.emplace_back(
        Rule{log.observation.labels[own.observation], log.action_names[own.unsplit]});
    for (const std::size_t side : {0, 1}) {
      const std::size_t group = (2 * own.observation) + side;
      rule.sides[side] = {side_text(cells.sums().data.variable, cells.cut(), side, present),
                          log.action_names[own.best[side]], cells.share(group),
                          cells.lead(group, own.best[side], own.unsplit)};
      if (own.best[side] != own.unsplit) trial.finding.share_changed += cells.share(group);
    }
  }
}

}  // namespace

Tester::Tester(const Decisions& log, std::vector<Outcome> outcomes, bool immediate,
               const Variable* guide, bool robust)
    : log_(log),
      guide_(guide),
      immediate_(immediate),
      robust_(robust),
      outcomes_(std::move(outcomes)),
      weights_(log.weights),
      bounds_(log.action_count()) {
  for (std::size_t step = 0; step < log.stabilisers.size(); ++step)
    weights_[step] *= log.stabilisers[step];
  const std::vector<double>& hidden = outcomes_.back().hidden;
  if (std::ranges::count(hidden, 0) < std::ssize(hidden)) hidden_.emplace(hidden, log);
}

std::vector<Tester::Tried> Tester::tried_cuts(const Variable& variable) const {
  // The few plain thresholds are the likeliest, so they get this share of the error rate.
  constexpr double kPlainShare = 0.75;
  std::vector<Cut> cuts = cuts_of(variable);
  const auto tails = std::ranges::stable_partition(cuts, [&](Cut cut) {
    return (((cut.second & ~(cut.second << 1U)) >> 1U) & variable.tail_tops) == 0;
  });
  const std::size_t plain = cuts.size() - tails.size();
  if (variable.kind == Variable::Kind::kColumn)
    std::ranges::copy(inner_ranges(variable), std::back_inserter(cuts));
  const auto count = static_cast<double>(cuts.size());
  const auto plain_count = static_cast<double>(plain);
  const double share = std::max(robust_ ? kPlainShare : 0, plain_count / count);
  std::vector<Tried> tried;
  for (const Cut cut : cuts) {
    const double factor =
        tried.size() < plain ? plain_count / share : (count - plain_count) / (1 - share);
    tried.emplace_back(cut, robust_ ? factor : count);
  }
  return tried;
}

std::span<const float> Tester::weights(const Variable& variable,
                                       std::vector<float>& scratch) const {
  if (weights_.empty()) return scratch = estimated_weights(log_, variable, guide_);
  if (!log_.uneven) return weights_;
  // A logger that knows its job is surest where the lead is greatest, so stabilisers would weigh
  // just those levels down. Each level keeps the weight of its rows.
  const auto cell_of = [&](std::size_t step) {
    return (log_.observation.levels[step] * variable.count()) + variable.levels[step];
  };
  std::vector<std::array<double, 2>> sums(log_.observation.count() * variable.count());
  log_.each([&](std::size_t step) {
    auto& [rows, total] = sums[cell_of(step)];
    ++rows;
    total += log_.stabilisers[step];
  });
  std::vector<float> factors(sums.size());
  std::ranges::transform(sums, factors.begin(), [](const std::array<double, 2>& own) {
    return own[0] > 0 ? static_cast<float>(own[0] / own[1]) : 0;
  });
  scratch.resize(log_.steps());
  for (std::size_t step = 0; step < scratch.size(); ++step)
    scratch[step] = weights_[step] * factors[cell_of(step)];
  return scratch;
}

Tester::Search Tester::search(const LevelSums& sums, std::span<const Tried> cuts) const {
  // Among cuts that are all beyond doubt, the one that is worth most wins.
  const double certain = robust_ ? 1e-8 : 0;
  // Clustering only raises a p-value, so the pass that it needs is spared for most cuts.
  std::multimap<std::pair<double, double>, Tried> hopes;
  const LevelSums testable = sums.testable_part();
  for (const auto& [cut, count] : cuts) {
    const Cells cells(testable, cut);
    const std::vector<Contrast> each = contrasts(cells);
    hopes.emplace(std::pair(std::max(combined_p(each) * count, certain),
                            robust_ ? -worth_of(cells, each) : 0),
                  Tried(cut, count));
  }
  std::optional<Search> best;
  for (const auto& [key, tried] : hopes) {
    const auto [cut, count] = tried;
    const double hope = key.first;
    if (best && (hope >= best->p || hope > kLevel)) break;
    Search found{Cells(sums, cut)};
    if (hope <= kLevel) found.cells.cluster();
    found.each = contrasts(found.cells);
    found.p = combined_p(found.each) * count;
    if (!best || found.p < best->p) best = std::move(found);
  }
  return std::move(best).value();
}

double Tester::bound(const LevelSums& sums, std::span<const Cut> cuts) const {
  std::multimap<double, Cut, std::greater<>> widest;
  for (const Cut cut : cuts) widest.emplace(bounds_(Cells(sums, cut)), cut);
  Cells cells(sums, widest.begin()->second);
  cells.cluster();
  return bounds_(cells);
}

const Outcome& Tester::later(std::size_t delay) const {
  std::call_once(later_made_.at(delay), [&] {
    if (delay > 0) {
      later_[delay] = later_reward(log_, delay);
      return;
    }
    std::vector<double> rest = outcomes_.back().values;
    std::ranges::transform(rest, outcomes_.front().values, rest.begin(), std::minus());
    if (hidden_) std::ranges::transform(rest, hidden_->values, rest.begin(), std::plus());
    later_[0].emplace(std::move(rest), log_);
  });
  return *later_[delay];
}

bool Tester::later_rewards_count() const {
  if (outcomes_.size() < 2) return !immediate_;
  const Variable whole = constant_variable(log_.steps());
  std::vector<float> scratch;
  const Weighted data{log_, whole, weights(whole, scratch)};
  const LevelSums sums(data, later(0));
  Cells cells(sums, {});
  cells.cluster();
  double least = 1;
  double tests = 0;
  for (std::size_t group = 0; group < 2 * cells.observations(); group += 2) {
    for (std::size_t pair = 0; pair < cells.actions() * cells.actions(); ++pair) {
      const std::size_t action = pair / cells.actions();
      const std::size_t rival = pair % cells.actions();
      if (action == rival || !cells.testable(group, action) || !cells.testable(group, rival))
        continue;
      ++tests;
      const double lead = cells.lead(group, action, rival);
      const double freedom = std::min(cells.units(group, action), cells.units(group, rival)) - 1;
      if (lead > 0)
        least = std::min(least, student_tail(lead / cells.error(group, action, rival), freedom));
    }
  }
  return tests > 0 && least * tests < 0.01;
}

void Tester::veto(Search& immediate) const {
  constexpr double kOpposition = -2.5;
  // A cost that an action has on both sides shows sooner in the two together.
  constexpr double kSharedOpposition = -1.3;
  const Cells& now = immediate.cells;
  const double correction = immediate.p / combined_p(immediate.each);
  for (std::size_t delay = 0; delay <= kDelays; ++delay) {
    const LevelSums sums(now.sums().data, later(delay));
    Cells apart(sums, now.cut());
    apart.cluster();
    std::optional<Cells> together;
    if (robust_ && delay == 0) together.emplace(sums, Cut()).cluster();
    for (Contrast& own : immediate.each) {
      for (const std::size_t side : {0, 1}) {
        const std::size_t group = (2 * own.observation) + side;
        const std::size_t action = own.best[side];
        const std::size_t rival = own.best[1 - side];
        if (action == rival || !now.testable(group, rival)) continue;
        const auto undoes = [&](const Cells& cells, std::size_t where, double opposition) {
          const double lead = cells.lead(where, action, rival);
          return lead < opposition * cells.error(where, action, rival) &&
                 -2 * lead >= now.lead(group, action, rival);
        };
        if (undoes(apart, group, kOpposition) ||
            (together && apart.lead(group, action, rival) < 0 &&
             undoes(*together, group - side, kSharedOpposition)))
          own.p = 1;
      }
    }
  }
  immediate.p = correction * combined_p(immediate.each);
}

void Tester::veto_by_hidden(Search& long_run) const {
  const Cells& seen = long_run.cells;
  const double correction = long_run.p / combined_p(long_run.each);
  const LevelSums sums(seen.sums().data, hidden_.value());
  const Cells hidden(sums, seen.cut());
  for (Contrast& own : long_run.each) {
    for (const std::size_t side : {0, 1}) {
      const std::size_t group = (2 * own.observation) + side;
      const std::size_t action = own.best[side];
      const std::size_t rival = own.best[1 - side];
      if (action != rival && seen.testable(group, rival) &&
          -1.5 * hidden.lead(group, action, rival) >= seen.lead(group, action, rival))
        own.p = 1;
    }
  }
  long_run.p = correction * combined_p(long_run.each);
}

Trial Tester::operator()(const Variable& variable, bool briefly, std::optional<Cut> only) const {
  std::vector<float> scratch;
  const Weighted data{log_, variable, weights(variable, scratch)};
  const std::vector<Cut> cuts = only ? std::vector{*only} : cuts_of(variable);
  const std::vector<Tried> tried = only ? std::vector{Tried(*only, 1)} : tried_cuts(variable);
  std::vector<LevelSums> sums;
  sums.reserve(outcomes_.size());
  std::vector<Search> searches;
  Trial trial;
  for (const Outcome& outcome : outcomes_) {
    searches.push_back(search(sums.emplace_back(data, outcome), tried));
    if (!briefly) trial.bounds.push_back(bound(sums.back(), cuts));
  }
  const auto tries = static_cast<double>(searches.size());
  if (searches.size() == 2 && searches[0].p * tries <= kLevel) veto(searches[0]);
  if (hidden_ && searches.back().p * tries <= kLevel) veto_by_hidden(searches.back());

  // The immediate reward is the less noisy measure, so a finding is given in it wherever it stands.
  const double least = std::ranges::min(searches, {}, &Search::p).p;
  const bool promising = least * tries <= kLevel;
  const Search& shown =
      promising && searches[0].p > std::max(least, 1e-4) ? searches.back() : searches[0];
  trial.cut = shown.cells.cut();
  trial.rules = changing(shown.cells, shown.each, promising);
  const Gain gain =
      briefly ? Gain{worth_of(shown.cells, trial.rules)} : gain_of(shown.cells, trial.rules);
  constexpr std::array kKinds{"column", "history", "latent"};
  trial.finding = {.feature = variable.name,
                   .kind = kKinds[static_cast<std::size_t>(variable.kind)],
                   .gain = gain.value,
                   .interval = gain.interval,
                   .p = std::min(1.0, least * tries * variable.correction),
                   .immediate = immediate_ && &shown == searches.data(),
                   .sources = variable.sources,
                   .pieces = variable.pieces};
  if (briefly) return trial;
  double& own_bound = trial.bounds[&shown - searches.data()];
  own_bound = std::max(own_bound, gain.interval[1]);
  // Where no action changed, there is no rule whose gain could vary, and yet one might exist.
  if (gain.value == 0) trial.finding.interval[1] = own_bound;
  if (promising) describe(shown.cells, trial);
  if (promising && searches.size() == 2 && trial.finding.immediate) {
    trial.finding.long_run_gain = worth_of(Cells(sums[1], trial.cut), trial.rules);
  }
  return trial;
}

}  // namespace peephole::audit
