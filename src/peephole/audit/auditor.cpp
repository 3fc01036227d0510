#include "peephole/audit/auditor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <thread>

#include "peephole/audit/candidates.h"
#include "peephole/audit/history.h"
#include "peephole/audit/latent.h"
#include "peephole/audit/leaks.h"
#include "peephole/audit/projection.h"
#include "peephole/audit/propensities.h"
#include "peephole/audit/screening.h"
#include "peephole/audit/settings.h"
#include "peephole/audit/tails.h"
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
      robust_(settings_.text("method") == "robust"),
      threads_(options.threads == 0 ? available_cores() : options.threads) {
  frame.validate();
  check_options(frame, options);
  log_ = read_decisions(frame, options, result_.warnings);
}

const Result& Auditor::run(const std::vector<bool>& quotable) {
  std::vector<Variable> columns = spare_columns(frame_, options_, log_, threads_, result_);
  const std::vector<std::string> leaks = find_leaks(log_, columns, threads_);
  tester_.emplace(log_, options_.discount, guide(columns, leaks));
  add_columns(std::move(columns), leaks);
  if (log_.sequential()) add_history();
  test();
  certify();
  rank(quotable);
  describe_the_log();
  warn_of_thin_data();
  for (const Entry& entry : entries_) {
    const Finding& finding = entry.trial.finding;
    if (entry.counts || !finding.leak.empty())
      (entry.counts ? result_.findings : result_.leaks).push_back(finding);
  }
  decide(result_);
  return result_;
}

void Auditor::in_jobs(std::size_t jobs, const std::function<void(std::size_t)>& job) const {
  each_job(jobs, threads_, [&, caller = std::this_thread::get_id()](std::size_t number) {
    if (check_interrupt_ && std::this_thread::get_id() == caller) check_interrupt_();
    job(number);
  });
}

/// Checks the propensities. Without any, returns what the logger seems to have chosen by.
const Variable* Auditor::guide(const std::vector<Variable>& columns,
                               const std::vector<std::string>& leaks) {
  if (!log_.weights.empty()) {
    if (agreement_with_propensities(log_) < 0.001) {
      result_.warnings.emplace_back(
          "The propensities disagree with how often each action was taken. A column means the "
          "probability of the action taken, and a number that of the second of two; "
          "--propensity-of "
          "says otherwise.");
    }
    return nullptr;
  }
  std::vector<Variable> finer;
  for (const Variable& part : log_.parts) {
    if (part.binned)
      finer.push_back(variable_of(frame_.column(part.name), log_.order.rows, {.bins = 32}));
  }
  std::vector<const Variable*> suspects;
  suspects.reserve(columns.size() + finer.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (leaks[index].empty()) suspects.push_back(&columns[index]);
  }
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
  return guide_.sources.empty() ? nullptr : &guide_;
}

void Auditor::add_columns(std::vector<Variable> columns, const std::vector<std::string>& leaks) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    entries_.push_back({.variable = std::move(columns[index]),
                        .leak = leaks[index],
                        .counts = leaks[index].empty() || options_.candidates});
    if (leaks[index].empty()) continue;
    const std::string& name = entries_.back().variable.name;
    if (!options_.candidates) result_.set_aside.push_back(name);
    result_.warnings.push_back(
        fmt::format("{} may be a leak, known only after the decision: {}. {}", name, leaks[index],
                    options_.candidates ? "It counts, as you named it."
                                        : "It counts only if you name it in --candidates."));
  }
}

void Auditor::add_history() {
  std::vector<const Variable*> columns;
  for (const Entry& entry : entries_) {
    if (entry.leak.empty()) columns.push_back(&entry.variable);
  }
  for (const Variable& part : log_.parts) columns.push_back(&part);
  // The slowest goes first.
  std::vector<std::function<std::vector<Variable>()>> makers{
      [&] { return std::vector{latent_state(log_, options_.seed)}; },
      [&] { return previous_step(log_, options_); }};
  for (const Variable* column : columns)
    makers.emplace_back([&, column] { return last_unusual(log_, *column, !robust_); });
  std::vector<std::vector<Variable>> made(makers.size());
  in_jobs(makers.size(), [&](std::size_t job) { made[job] = makers[job](); });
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
  const Variable constant{.levels = std::vector<std::uint16_t>(log_.steps()), .labels = {""}};
  std::vector<float> scratch;
  return screen_pieces(log_, remembered, settings_.size("lags"), tester_->first_outcome().values,
                       tester_->weights(constant, scratch), threads_);
}

void Auditor::test() {
  std::vector<std::uint32_t> shuffle(log_.steps());
  std::iota(shuffle.begin(), shuffle.end(), 0);
  Random(options_.seed, 2).shuffle(std::span(shuffle));
  in_jobs(entries_.size(), [&](std::size_t index) {
    Entry& entry = entries_[index];
    entry.trial = (*tester_)(entry.variable);
    entry.trial.finding.leak = entry.leak;
    Variable noise = entry.variable;
    std::ranges::transform(shuffle, noise.levels.begin(),
                           [&](std::uint32_t step) { return entry.variable.levels[step]; });
    entry.shuffled = (*tester_)(noise, true).finding;
  });
}

/// The false discovery rate is held over everything that counts.
void Auditor::certify() {
  const auto threshold = [&](const auto& p_of) {
    std::vector<double> p_values;
    for (const Entry& entry : entries_) {
      if (entry.counts) p_values.push_back(p_of(entry));
    }
    return discovery_threshold(p_values, Tester::kLevel);
  };
  const double real = threshold([](const Entry& entry) { return entry.trial.finding.p; });
  const double noise = threshold([](const Entry& entry) { return entry.shuffled.p; });
  const double alone =
      Tester::kLevel / static_cast<double>(std::max<std::size_t>(entries_.size(), 1));
  for (Entry& entry : entries_) {
    Finding& finding = entry.trial.finding;
    finding.significant = finding.p <= std::max(real, alone) && !finding.rules.empty();
    if (!finding.significant) finding.rules.clear();
    // The past of a column that is worth adding says nothing new.
    if (entry.parent && entries_[*entry.parent].trial.finding.significant) entry.counts = false;
    if (!entry.counts) continue;
    result_.shuffled_findings += entry.shuffled.p <= noise ? 1 : 0;
    result_.shuffled_gain = std::max(result_.shuffled_gain, entry.shuffled.gain);
    result_.bound = std::max(result_.bound, entry.trial.bounds.front());
    if (entry.trial.bounds.size() > 1)
      result_.long_run_bound =
          std::max(result_.long_run_bound.value_or(0), entry.trial.bounds.back());
  }
}

void Auditor::rank(const std::vector<bool>& quotable) {
  std::vector<Entry*> found;
  for (Entry& entry : entries_) {
    if (entry.counts && entry.trial.finding.significant) found.push_back(&entry);
  }
  if (found.empty()) return;
  const std::vector<std::uint32_t> histories = short_histories(log_);
  in_jobs(found.size(), [&](std::size_t index) {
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
    const Series* column = entry.variable.kind == Variable::Kind::kColumn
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
  result_.min_gain = options_.min_gain.value_or(log_.reward_deviation / 10);
  result_.rows = log_.steps() + log_.order.duplicates;
  result_.decisions = log_.count;
  result_.unavailable = log_.unavailable;
  result_.incomplete = log_.incomplete;
  result_.duplicates = log_.order.duplicates;
  result_.episodes = log_.order.episodes.size();
  result_.units = log_.order.unit_count();
  result_.observations = log_.observation.count();
  result_.actions = log_.action_names;
  result_.mean_reward = log_.mean_reward;
  result_.reward_deviation = log_.reward_deviation;
  result_.propensities_estimated = log_.weights.empty();
  for (const Variable& part : log_.parts) {
    if (part.binned)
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
