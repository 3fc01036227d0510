#include "peephole/audit/auditor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "peephole/audit/candidates/candidates.h"
#include "peephole/audit/candidates/history.h"
#include "peephole/audit/candidates/latent.h"
#include "peephole/audit/candidates/leaks.h"
#include "peephole/audit/candidates/screening.h"
#include "peephole/audit/inference/balance.h"
#include "peephole/audit/inference/effects.h"
#include "peephole/audit/inference/moved_cut.h"
#include "peephole/audit/inference/projection.h"
#include "peephole/audit/inference/propensities.h"
#include "peephole/audit/inference/tails.h"
#include "peephole/audit/readings.h"
#include "peephole/audit/settings.h"
#include "peephole/audit/verdict.h"
#include "peephole/core/error.h"
#include "peephole/core/matrix.h"
#include "peephole/core/random.h"
#include "peephole/core/threads.h"

namespace peephole::audit {

Auditor::Auditor(const DataFrame& frame, const Options& options,
                 std::function<void()> check_interrupt)
    : frame_(frame),
      options_(options),
      check_interrupt_(std::move(check_interrupt)),
      settings_(configure(options.settings)),
      robust_(is_robust(settings_)),
      threads_(options.threads == 0 ? available_cores() : options.threads) {
  frame.validate();
  check_options(frame, options);
  log_ = read_decisions(frame, options, result_.warnings);
}

const Result& Auditor::run(const std::vector<bool>& quotable) {
  check_propensities();
  add_columns();
  if (robust_) score();
  if (!robust_ && log_.weights.empty()) guess_the_logger();
  make_tester();
  if (robust_ && std::ranges::any_of(log_.parts, &Variable::binned)) divide_cells();
  if (log_.sequential()) add_history();
  if (robust_) add_tails();
  test();
  certify();
  if (robust_) {
    trace_hidden_state();
    move_cuts();
    recommend();
  }
  rank(quotable);
  describe_the_log();
  warn_of_thin_data();
  for (const Entry& entry : entries_) {
    const Finding& finding = entry.trial.finding;
    if (entry.counts || !finding.leak.empty())
      (entry.counts ? result_.findings : result_.leaks).push_back(finding);
  }
  decide(result_);
  guess_where_data_are_few();
  if (!options_.after) weigh_readings();
  return result_;
}

JobRunner Auditor::runner() const { return job_runner(threads_, check_interrupt_); }

void Auditor::check_propensities() {
  result_.propensities_estimated = log_.weights.empty();
  result_.randomized = settings_.flag("randomized");
  if (log_.weights.empty() && result_.randomized) {
    weigh_as_randomized(options_, log_);
  } else if (!log_.weights.empty() && agreement_with_propensities(log_) < 0.001) {
    result_.warnings.emplace_back(
        "The propensities disagree with how often each action was taken. A column means the "
        "probability of the action taken, and a number that of the second of two; "
        "--propensity-of says otherwise.");
  }
}

std::vector<const Variable*> Auditor::earlier_columns() const {
  std::vector<const Variable*> columns;
  for (const Entry& entry : entries_) {
    if (entry.leak.empty()) columns.push_back(&entry.variable);
  }
  return columns;
}

void Auditor::score() {
  const std::vector<const Variable*> columns = earlier_columns();
  if (log_.weights.empty()) {
    suspects_ = going_with_action(log_, columns);
    std::string warning =
        "No propensities were given, so they were estimated from the observation, the candidates, "
        "the time and the previous step. If actions were chosen by anything else, a finding is "
        "only an association. "
        "If they were assigned at random, pass --randomized.";
    if (!suspects_.empty() && !options_.after) {
      warning += fmt::format(
          " The actions go with {}. Name any column that was recorded after the decision in "
          "--after.",
          fmt::join(suspects_, ", "));
    }
    result_.warnings.push_back(std::move(warning));
  }
  adjusted_ =
      adjusted_scores(frame_, options_, columns, options_.discount.value_or(Tester::kLongRun), log_,
                      runner(), result_.warnings);
  result_.effects = effects_of(scores_of(/*immediate=*/true));
}

void Auditor::make_tester() {
  const bool immediate = options_.discount.value_or(0) == 0 || !log_.sequential();
  const auto outcome_at = [&](double discount) {
    if (!robust_) return discounted_outcome(log_, discount);
    const Scores& scores = scores_of(discount == 0);
    std::vector<double> rest = scores.outcome();
    for (std::size_t step = 0; step < scores.baseline().size(); ++step)
      rest[step] -= scores.baseline()[step];
    // What is hidden is a guess that ignores the candidate, so it can only withdraw a finding.
    const std::vector<double> hidden = discount == 0 ? std::vector<double>() : adjusted_.hidden;
    for (std::size_t step = 0; step < hidden.size(); ++step) rest[step] -= hidden[step];
    Outcome outcome(std::move(rest), log_);
    outcome.hidden = hidden;
    return outcome;
  };
  std::vector<Outcome> outcomes;
  outcomes.push_back(outcome_at(immediate ? 0 : options_.discount.value_or(0)));
  if (!options_.discount && log_.sequential()) outcomes.push_back(outcome_at(Tester::kLongRun));
  tester_.emplace(log_, std::move(outcomes), immediate, guide_.sources.empty() ? nullptr : &guide_,
                  robust_);
}

void Auditor::guess_the_logger() {
  std::vector<Variable> finer;
  for (const Variable& part : log_.parts) {
    if (part.binned)
      finer.push_back(variable_of(frame_.column(part.name), log_.order.rows, {.bins = 32}));
  }
  std::vector<const Variable*> suspects = earlier_columns();
  suspects.reserve(suspects.size() + finer.size());
  for (const Variable& part : finer) suspects.push_back(&part);
  std::vector<std::string> left_out;
  guide_ = logger_guide(log_, suspects, threads_, left_out);
  std::string warning = fmt::format(
      "No propensities were given, so they were estimated from the observation, the time{}{} and "
      "the candidate. If actions were chosen by anything else, a finding is only an association.",
      guide_.sources.empty() ? "" : ", ", fmt::join(guide_.sources, ", "));
  if (!left_out.empty())
    warning += fmt::format(" They also go with {}, for which there are too few rows.",
                           fmt::join(left_out, ", "));
  result_.warnings.push_back(std::move(warning));
}

void Auditor::add_columns() {
  std::vector<Variable> columns = spare_columns(frame_, options_, log_, threads_, result_);
  const bool clustered = robust_ && !log_.weights.empty() && assigned_by_unit(log_);
  const std::vector<std::string> leaks = find_leaks(log_, columns, clustered, threads_);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    entries_.push_back({.variable = std::move(columns[index]),
                        .leak = leaks[index],
                        .counts = leaks[index].empty() || options_.candidates});
    if (leaks[index].empty()) continue;
    const std::string& name = entries_.back().variable.name;
    if (log_.dosed && leaks[index] == kGivesActionAway) {
      fail(
          "{} fixes the level of {}, so the log cannot show what another level would have earned. "
          "If it was recorded after the decision, name it in --after.",
          name, options_.action);
    }
    if (!options_.candidates) result_.set_aside.push_back(name);
    result_.warnings.push_back(
        fmt::format("{} may be a leak, known only after the decision: {}. {}", name, leaks[index],
                    options_.candidates ? "It counts, as you named it."
                                        : "It counts only if you name it in --candidates."));
  }
}

void Auditor::add_history() {
  std::vector<const Variable*> columns = earlier_columns();
  for (const Variable& part : log_.parts) columns.push_back(&part);
  // The slowest goes first.
  std::vector<std::function<std::vector<Variable>()>> makers{
      [&] { return std::vector{latent_state(log_, options_.seed)}; },
      [&] { return previous_step(log_, options_); }};
  for (const Variable* column : columns)
    makers.emplace_back([&, column] { return last_unusual(log_, *column, !robust_); });
  std::vector<std::vector<Variable>> made(makers.size());
  runner()(makers.size(), [&](std::size_t job) { made[job] = makers[job](); });
  if (robust_) made.push_back(screened_history(columns));

  std::map<std::vector<std::string>, std::size_t> parents;
  for (std::size_t index = 0; index < entries_.size(); ++index)
    parents[entries_[index].variable.sources] = index;
  for (std::vector<Variable>& variables : made) {
    for (Variable& variable : variables) {
      if (variable.count() < 2) continue;
      if (variable.kind == Variable::Kind::kHistory && variable.sources.empty()) continue;
      const auto parent = parents.find(variable.sources);
      entries_.push_back({std::move(variable)});
      if (parent != parents.end()) entries_.back().parent = parent->second;
    }
  }
}

std::vector<Variable> Auditor::screened_history(std::span<const Variable* const> columns) const {
  const Variable action = action_variable(log_, options_);
  const Variable reward = reward_variable(log_, options_);
  std::vector<Remembered> remembered;
  const auto add = [&](const Variable& variable, bool late) {
    const Series& series = frame_.column(variable.name);
    remembered.push_back({&variable, series.numeric() ? &series : nullptr, late});
  };
  for (const Variable* column : columns) add(*column, false);
  add(action, true);
  add(reward, true);
  std::vector<float> scratch;
  return screen_pieces(log_, remembered, settings_.size("lags"), tester_->first_outcome().values,
                       tester_->weights(constant_variable(log_.steps()), scratch), threads_);
}

/// After the history is made, which has no use for them.
void Auditor::add_tails() {
  constexpr std::size_t kRowsInCell = 20;
  runner()(entries_.size(), [&](std::size_t index) {
    Variable& variable = entries_[index].variable;
    if (variable.kind != Variable::Kind::kColumn || !variable.binned) return;
    const Series& column = frame_.column(variable.name);
    variable = with_tails(std::move(variable), column, log_.order.rows,
                          kRowsInCell * log_.action_count() * log_.observation.count());
  });
}

void Auditor::test() {
  std::vector<std::uint32_t> shuffle(log_.steps());
  std::iota(shuffle.begin(), shuffle.end(), 0);
  Random(options_.seed, 2).shuffle(std::span(shuffle));
  runner()(entries_.size(), [&](std::size_t index) {
    Entry& entry = entries_[index];
    entry.trial = (*tester_)(entry.variable);
    entry.trial.finding.leak = entry.leak;
    Variable noise = entry.variable;
    std::ranges::transform(shuffle, noise.levels.begin(),
                           [&](std::uint32_t step) { return entry.variable.levels[step]; });
    entry.shuffled = (*tester_)(noise, true).finding;
  });
}

/// The false discovery rate is held over everything that counts. The columns have half of it and
/// the past has half, so that a column's chance does not depend on how many pieces are made.
void Auditor::certify() {
  const double level = Tester::kLevel - (robust_ ? kRuleLevel : 0);
  const auto is_column = [](const Entry& entry) {
    return entry.variable.kind == Variable::Kind::kColumn;
  };
  std::array<double, 2> counts{};
  for (const Entry& entry : entries_) counts[is_column(entry) ? 0 : 1] += entry.counts ? 1 : 0;
  const auto weighted = [&](const Entry& entry, double p) {
    if (!robust_ || counts[0] == 0 || counts[1] == 0) return p;
    // Above kLevel, a p-value is only a lower bound.
    if (p > Tester::kLevel) return 1.0;
    return p * 2 * counts[is_column(entry) ? 0 : 1] / (counts[0] + counts[1]);
  };
  const auto threshold = [&](const auto& p_of) {
    std::vector<double> p_values;
    for (const Entry& entry : entries_) {
      if (entry.counts) p_values.push_back(weighted(entry, p_of(entry)));
    }
    return discovery_threshold(p_values, level);
  };
  const double real = threshold([](const Entry& entry) { return entry.trial.finding.p; });
  const double noise = threshold([](const Entry& entry) { return entry.shuffled.p; });
  const double alone = level / static_cast<double>(std::max<std::size_t>(entries_.size(), 1));
  for (Entry& entry : entries_) {
    Finding& finding = entry.trial.finding;
    finding.significant =
        weighted(entry, finding.p) <= std::max(real, alone) && !finding.rules.empty();
    if (!finding.significant) finding.rules.clear();
    // The past of a column that is worth adding says nothing new.
    if (entry.parent && entries_[*entry.parent].trial.finding.significant) entry.counts = false;
    if (!entry.counts) continue;
    result_.shuffled_findings += weighted(entry, entry.shuffled.p) <= noise ? 1 : 0;
    result_.shuffled_gain = std::max(result_.shuffled_gain, entry.shuffled.gain);
    result_.bound = std::max(result_.bound, entry.trial.bounds.front());
    if (entry.trial.bounds.size() > 1)
      result_.long_run_bound =
          std::max(result_.long_run_bound.value_or(0), entry.trial.bounds.back());
  }
}

/// A hidden state gives no rule to run. Once it has shown that the past matters, and in which
/// outcome, the previous step, which it is inferred from, needs no correction for the other
/// candidates or discounts (Fisher's protected test). A log without a finding is not affected.
void Auditor::trace_hidden_state() {
  const auto found = [](const Entry& entry) {
    return entry.counts && entry.trial.finding.significant;
  };
  const auto hidden = std::ranges::find_if(entries_, found);
  if (std::ranges::count_if(entries_, found) != 1 ||
      hidden->variable.kind != Variable::Kind::kLatent)
    return;
  for (Entry& entry : entries_) {
    const Variable& variable = entry.variable;
    const double p = entry.trial.finding.p / static_cast<double>(entry.trial.bounds.size());
    if (variable.kind != Variable::Kind::kHistory || entry.parent || variable.correction > 1 ||
        p > Tester::kLevel)
      continue;
    Trial trial = (*tester_)(variable, false, entry.trial.cut);
    if (trial.finding.rules.empty() || trial.finding.immediate != hidden->trial.finding.immediate)
      continue;
    trial.finding.significant = true;
    trial.finding.p = p;
    entry.trial = std::move(trial);
  }
}

/// A finding keeps the p-value of the cuts that were tried, and gets the rule of its best one.
void Auditor::move_cuts() {
  runner()(entries_.size(), [&](std::size_t index) {
    Entry& entry = entries_[index];
    const Finding& before = entry.trial.finding;
    if (!before.significant || entry.variable.kind != Variable::Kind::kColumn ||
        !entry.variable.binned)
      return;
    Variable moved = with_cut_moved(entry.variable, frame_.column(entry.variable.name), entry.trial,
                                    scores_of(before.immediate));
    Trial trial = (*tester_)(moved, false, entry.trial.cut);
    if (trial.finding.rules.empty() || trial.finding.immediate != before.immediate) return;
    trial.finding.significant = true;
    trial.finding.p = before.p;
    trial.finding.leak = before.leak;
    entry.variable = std::move(moved);
    entry.trial = std::move(trial);
  });
}

void Auditor::weigh_readings() {
  std::vector<Reading> readings =
      conflicting_readings(result_, suspects_, [&](const std::vector<std::string>& after) {
        Options options = options_;
        options.after = after;
        return Result(Auditor(frame_, options, check_interrupt_).run());
      });
  if (readings.empty()) return;
  leave_open(std::move(readings), result_);
  for (Entry& entry : entries_) {
    entry.trial.finding.significant = false;
    entry.trial.finding.rules.clear();
  }
}

void Auditor::rank(const std::vector<bool>& quotable) {
  std::vector<Entry*> found;
  for (Entry& entry : entries_) {
    if (entry.counts && entry.trial.finding.significant) found.push_back(&entry);
  }
  if (found.empty()) return;
  const std::vector<std::uint32_t> histories = short_histories(log_);
  runner()(found.size(), [&](std::size_t index) {
    Entry& entry = *found[index];
    std::vector<float> scratch;
    const Weighted data{log_, entry.variable, tester_->weights(entry.variable, scratch)};
    entry.trial.finding.projected_gain = projected_gain(data, entry.trial.cut, histories);
    entry.trial.finding.examples = examples(entry, quotable);
  });
}

/// A few rows from each side of the strongest rule, spread evenly over the log.
std::vector<ExampleRow> Auditor::examples(const Entry& entry,
                                          const std::vector<bool>& quotable) const {
  constexpr std::size_t kEach = 4;
  constexpr std::size_t kLeadUp = 3;
  std::array<std::vector<std::size_t>, 2> sides;
  log_.each([&](std::size_t step) {
    if (log_.observation.levels[step] == entry.trial.rules[0].observation &&
        (quotable.empty() || quotable[log_.order.rows[step]]))
      sides[entry.trial.cut.side(entry.variable.levels[step])].push_back(step);
  });
  std::vector<ExampleRow> rows;
  for (std::size_t number = 0; number < 2 * kEach; ++number) {
    const std::size_t side = number / kEach;
    const std::size_t count = std::min(kEach, sides[side].size());
    if (number % kEach >= count) continue;
    const std::size_t step =
        sides[side][((2 * (number % kEach)) + 1) * sides[side].size() / (2 * count)];
    const std::size_t row = log_.order.rows[step];
    const Series* column = entry.variable.kind == Variable::Kind::kColumn && !entry.variable.spelled
                               ? &frame_.column(entry.variable.name)
                               : nullptr;
    rows.push_back({frame_.place(row), side,
                    column != nullptr ? column->text(row)
                                      : entry.variable.labels[entry.variable.levels[step]]});
    const std::size_t first =
        std::prev(std::ranges::upper_bound(log_.order.episodes, step, {}, &Log::Episode::first))
            ->first;
    for (std::size_t shown = step - std::min(kLeadUp, step - first); shown <= step; ++shown) {
      const std::uint8_t action = log_.actions[shown];
      rows.back().steps.emplace_back(
          action == Decisions::kNone ? "none" : log_.action_names[action], log_.rewards[shown]);
    }
  }
  return rows;
}

void Auditor::describe_the_log() {
  result_.discount = options_.discount;
  // A few large amounts make a deviation beside which a fifth more revenue would seem nothing.
  const double scale = robust_ && log_.mean_of_amounts
                           ? std::min(log_.reward_deviation, *log_.mean_of_amounts)
                           : log_.reward_deviation;
  result_.min_gain = options_.min_gain.value_or(scale / 10);
  result_.rows = log_.steps() + log_.order.duplicates;
  result_.decisions = result_.valued = log_.count;
  result_.dosed = log_.dosed;
  result_.unavailable = log_.unavailable;
  result_.incomplete = log_.incomplete;
  result_.duplicates = log_.order.duplicates;
  result_.episodes = log_.order.episodes.size();
  result_.units = log_.order.unit_count();
  result_.observations = log_.observation.count();
  result_.actions = log_.action_names;
  result_.mean_reward = log_.mean_reward;
  result_.reward_deviation = log_.reward_deviation;
  for (const Variable& part : log_.parts) {
    if (part.binned && !robust_)
      result_.notes.push_back(fmt::format("In the observation, {} was binned at its quartiles: {}.",
                                          part.name, fmt::join(part.labels, "; ")));
  }
}

void Auditor::warn_of_thin_data() {
  constexpr std::size_t kFewUnits = 20;
  if (result_.units < kFewUnits) {
    result_.warnings.push_back(
        fmt::format("There are only {} independent units. A test needs {} for each action on "
                    "each side, and intervals are rough below {}.",
                    result_.units, Cells::kMinUnits, kFewUnits));
  }
  Table<std::uint8_t> tried(log_.observation.count(), log_.action_count());
  log_.each(
      [&](std::size_t step) { tried[log_.observation.levels[step]][log_.actions[step]] = 1; });
  std::vector<std::string> gaps;
  for (std::size_t seen = 0; seen < tried.rows(); ++seen) {
    const auto untried = std::ranges::find(tried[seen], 0);
    if (untried == tried[seen].end() || std::ranges::max(tried[seen]) == 0) continue;
    gaps.push_back(fmt::format("{} where {}", log_.action_names[untried - tried[seen].begin()],
                               log_.observation.labels[seen]));
  }
  if (gaps.empty()) return;
  result_.warnings.push_back(
      fmt::format("In {} of {} observations an action was never tried (such as {}), so nothing "
                  "here says what it is worth there.",
                  gaps.size(), tried.rows(), gaps[0]));
}

}  // namespace peephole::audit
