// How often the audit finds something in logs whose answer is known, and what its rule truly earns:
//
//     calibration TABLE.md [LOGS [TASK]]   adds each row that TABLE.md lacks
//     calibration --print TASK ROWS SEED   prints a log as CSV, with each row's true effect
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <sstream>

#include "audit/policy_logs.h"
#include "audit/simulated_logs.h"
#include "peephole/audit/audit.h"
#include "peephole/core/threads.h"
#include "peephole/refine/split_search.h"
#include "peephole/run/configuration.h"
#include "peephole/run/recording.h"
#include "peephole/tasks/builtin.h"

namespace {

using namespace peephole;
using audit::PolicyLog;
using audit::SimulatedLog;

struct Row {
  std::string_view task;
  std::size_t episodes;
  /// 0 for a PolicyLog.
  std::size_t steps;
  /// Of the best cut or rule, a step, where it is known and not 0.
  double gain = 0;
  /// The columns that the right finding of a PolicyLog is on. Any, if there are none.
  std::vector<std::string> sources;
};

/// Random play, with the simulated logs' columns: `state` is all that the agent sees, and `signal`
/// is whether the mouse is in the middle corridor, or noise in the T-maze.
SimulatedLog recorded(const Row& row, std::uint64_t seed) {
  const bool maze = row.task == "cheese-maze";
  const Task task = find_task(builtin_tasks(), row.task);
  Settings settings = configure(task, {{"eval.episodes", static_cast<std::int64_t>(row.episodes)},
                                       {"seed", static_cast<std::int64_t>(seed)}});
  if (!maze) settings.set("task.length", 2);
  const std::vector<RecordedColumn> columns = record(task, settings, nullptr);
  const auto values = [&](std::string_view name) {
    const std::vector<float>& own = std::ranges::find(columns, name, &RecordedColumn::name)->values;
    return std::vector<double>(own.begin(), own.end());
  };
  SimulatedLog log("noise", row.episodes, row.steps, seed);
  for (const char* name : {"action", "reward"}) log.values(name) = values(name);
  log.options.constant_propensity = maze ? 0.25 : 0.5;
  if (maze) {
    log.values("state") = values("walls");
    std::ranges::transform(values("row"), values("column"), log.values("signal").begin(),
                           [](double down, double across) { return down == 1 && across == 2; });
  } else {
    std::ranges::transform(values("cue"), values("junction"), log.values("state").begin(),
                           [](double cue, double junction) { return cue + (2 * junction); });
    log.records.columns.push_back({.name = "cue", .values = values("cue")});
  }
  return log;
}

bool paper_proposes(SimulatedLog& simulated, const Row& row, std::uint64_t seed) {
  using namespace refine;
  const std::vector<Feature> features{Feature::whole("state", 7, -1)};
  std::vector<State> states;
  Representation representation("state", features);
  for (std::uint32_t level = 0; level < features[0].levels(); ++level)
    representation.meet(states.emplace_back(1, level));
  const auto& seen = simulated.values("state");
  const auto& actions = simulated.values("action");
  const auto& rewards = simulated.values("reward");
  Log log(static_cast<std::size_t>(std::ranges::max(actions)) + 1);
  for (std::size_t step = 0; step < seen.size(); ++step) {
    log.add(features[0].level(seen[step]), static_cast<std::uint32_t>(actions[step]),
            rewards[step]);
    if ((step + 1) % row.steps == 0) log.end(0, true);
  }
  const Config config(
      refine::configure({}, {{"refine.method", "paper"}, {"refine.gamma", 0.9}, {"threads", 1}}));
  Random random(seed);
  return !find_splits({log, states, features, representation}, *tree_evaluator(log, config), {},
                      config, random)
              .empty();
}

/// The table's columns. Each is a mean over the logs to which it applies.
enum Column : std::uint8_t {
  kFound,
  kRight,
  kDepends,
  kCutCovered,
  kBoundCovers,
  kRuleCovered,
  kLogCovered,
  kPaper,
  kEarned,
  /// Not a mean: the least, over the logs without a finding, of the bound over the true gain.
  kLowestBound,
  kColumns
};
using Marks = std::array<std::optional<double>, kColumns>;

/// New rows, on which a rule's true worth is measured.
struct Fresh {
  DataFrame frame;
  std::vector<double> effects;
  std::string action;
  bool adaptive = false;
};

std::optional<Fresh> fresh_rows(const Row& row) {
  constexpr std::uint64_t kSeed = 1'000'000;
  constexpr std::size_t kRows = 100'000;
  if (row.steps == 0) {
    // Enough that the truth is much surer than the intervals.
    PolicyLog log(row.task, std::max(kRows, 10 * row.episodes), kSeed);
    return Fresh{std::move(log.frame), std::move(log.effects), log.options.action,
                 row.task.starts_with("adaptive")};
  }
  if (row.task != "bandit") return std::nullopt;
  SimulatedLog log(row.task, kRows / row.steps, row.steps, kSeed);
  return Fresh{log.records.frame(), std::move(log.effects), log.options.action};
}

bool covers(const std::array<double, 2>& interval, double truth) {
  return interval[0] - 1e-9 <= truth && truth <= interval[1] + 1e-9;
}

void mark_rule(const audit::Result& result, const Fresh& fresh, Marks& marks) {
  if (!result.policy) return;
  const double value = audit::true_value(result.policy->rule, fresh.frame, fresh.effects);
  const double gain =
      value - audit::true_value(result.policy->baseline, fresh.frame, fresh.effects);
  marks[kEarned] = gain;
  if (!result.policy->immediate) return;
  // Without a finding the rule is the baseline, whose gain is 0 by definition.
  if (result.policy->rule != result.policy->baseline)
    marks[kRuleCovered] = covers(result.policy->interval, gain);
  const auto rows = static_cast<double>(fresh.effects.size());
  const std::vector<double>& actions = fresh.frame.column(fresh.action).reals;
  double logged =
      std::inner_product(actions.begin(), actions.end(), fresh.effects.begin(), 0.0) / rows;
  // The sampler reads no column, and leans another way in each log.
  if (fresh.adaptive) {
    logged = std::reduce(fresh.effects.begin(), fresh.effects.end()) / rows *
             static_cast<double>(result.effects[1].taken) / static_cast<double>(result.decisions);
  }
  marks[kLogCovered] = covers(result.policy->interval_over_log, value - logged);
}

Marks marks_of(const audit::Result& result, const Row& row) {
  Marks marks;
  marks[kFound] = result.findings[0].significant;
  if (result.propensities_estimated) marks[kDepends] = result.verdict == "depends";
  if (row.gain > 0) marks[kBoundCovers] = result.bound >= row.gain;
  if (row.gain > 0 && (result.verdict == "nothing" || result.verdict == "too_little_data"))
    marks[kLowestBound] = result.bound / row.gain;
  return marks;
}

Marks decisions_trial(const Row& row, const Fresh& fresh, std::uint64_t seed) {
  PolicyLog log(row.task, row.episodes, seed);
  const audit::Result result = audit::run_on(log.frame, log.options);
  Marks marks = marks_of(result, row);
  const audit::Finding& first = result.findings[0];
  if (row.gain > 0) {
    marks[kRight] = first.significant && (row.sources.empty() || first.sources == row.sources) &&
                    (row.task != "large" || first.rules[0].sides[1].condition == "x > 50");
  }
  if (row.task == "stray") marks[kRight] = result.verdict == "nothing";
  if (row.task == "revenue")
    marks[kRight] = marks[kRight] == 1 || result.verdict == "too_little_data";
  mark_rule(result, fresh, marks);
  return marks;
}

Marks episodes_trial(const Row& row, const std::optional<Fresh>& fresh, std::uint64_t seed) {
  const bool played = row.task == "tmaze" || row.task == "cheese-maze";
  SimulatedLog log =
      played ? recorded(row, seed) : SimulatedLog(row.task, row.episodes, row.steps, seed);
  const audit::Result result = audit::run(log.records, log.options);
  Marks marks = marks_of(result, row);
  const audit::Finding& first = result.findings[0];
  const auto expected = [&](const audit::Finding& finding) {
    if (row.task == "tmaze")
      return finding.feature.find("cue other") != std::string::npos &&
             finding.feature.starts_with("last");
    return finding.feature == "signal";
  };
  const bool by_memory =
      result.verdict == "remember" &&
      (first.sources == std::vector<std::string>{"state"} ||
       (row.task == "tmaze" && first.sources == std::vector<std::string>{"cue"}));
  if (row.gain > 0 || played)
    marks[kRight] = first.significant && (expected(first) || (played && by_memory));
  const auto own = std::ranges::find_if(result.findings, expected);
  if (row.gain > 0)
    marks[kCutCovered] = own != result.findings.end() && covers(own->interval, row.gain);
  if (fresh) mark_rule(result, *fresh, marks);
  marks[kPaper] = paper_proposes(log, row, seed);
  return marks;
}

std::vector<Row> rows() {
  std::vector<Row> all;
  for (const char* task : {"noise", "predictive", "half-tied", "drifting"})
    all.insert(all.end(), {{task, 2000, 1}, {task, 200, 20}, {task, 2000, 20}});
  for (const char* task : {"Markov", "trap", "slow trap"})
    all.insert(all.end(), {{task, 200, 20}, {task, 2000, 20}});
  all.insert(all.end(), {{"half-tied", 200, 200},
                         {"slow trap", 10, 20},
                         {"slow trap", 50, 20},
                         {"tie", 5000, 0},
                         {"stray", 5000, 0},
                         {"adaptive tie", 4000, 0},
                         {"adaptive half-tied", 4000, 0},
                         {"proxy", 5000, 0},
                         {"proxy", 20'000, 0},
                         {"confounded", 10'000, 0},
                         {"confounded sum", 10'000, 0},
                         {"sites", 10'000, 0},
                         {"later", 20'000, 0},
                         {"bandit", 200, 1, 0.08},
                         {"bandit", 2000, 1, 0.08},
                         {"bandit", 200, 20, 0.08},
                         {"bandit", 2000, 20, 0.08},
                         {"tmaze", 200, 3, 1.0 / 3},
                         {"tmaze", 2000, 3, 1.0 / 3},
                         {"cheese-maze", 200, 20},
                         {"cheese-maze", 2000, 20},
                         {"covariate", 4000, 0, 0.15, {"x0"}},
                         {"pair", 5000, 0, 1, {"x0", "x1"}},
                         // Of one cut: 0.5 / sqrt(5) / sqrt(2 pi).
                         {"score", 10'000, 0, 0.0892},
                         {"wide", 10'000, 0, 0.25, {"x0"}},
                         {"tail", 50'000, 0, 0.2, {"age"}},
                         {"adaptive", 4000, 0, 0.2, {"x0"}},
                         {"confounded and x1", 10'000, 0, 0.4, {"x1"}},
                         {"confounded sum and x1", 10'000, 0, 0.4, {"x1"}},
                         {"revenue", 50'000, 0, 2.04, {"x0"}},
                         {"large", 1'000'000, 0, 0.49, {"x"}}});
  return all;
}

std::string cell_of(const std::vector<Marks>& trials, Column column) {
  std::vector<double> values;
  for (const Marks& marks : trials) {
    if (const std::optional<double> mark = marks[column]) values.push_back(*mark);
  }
  if (values.empty()) return "";
  if (column == kLowestBound) return fmt::format(" {:.2f}", std::ranges::min(values));
  const double total = std::reduce(values.begin(), values.end());
  const double mean = total / static_cast<double>(values.size());
  if (column == kEarned) return fmt::format(" {:.3f}", mean);
  // A share of a handful of logs is given with their number.
  if (4 * values.size() < trials.size()) return fmt::format(" {} of {}", total, values.size());
  return fmt::format(" {:.3g}%", 100 * mean);
}

std::string measured(const Row& row, std::size_t logs) {
  const std::optional<Fresh> fresh = fresh_rows(row);
  std::vector<Marks> trials(row.task == "large" ? (logs + 9) / 10 : logs);
  each_job(trials.size(), available_cores(), [&](std::size_t seed) {
    trials[seed] =
        row.steps == 0 ? decisions_trial(row, *fresh, seed) : episodes_trial(row, fresh, seed);
  });
  std::string line = fmt::format(" {} |", trials.size());
  for (std::size_t column = 0; column < kColumns; ++column)
    line += cell_of(trials, static_cast<Column>(column)) + " |";
  return line;
}

void print_log(const PolicyLog& log) {
  for (const Series& column : log.frame.columns) fmt::print("{},", column.name);
  fmt::print("effect\n");
  for (std::size_t row = 0; row < log.effects.size(); ++row) {
    for (const Series& column : log.frame.columns) fmt::print("{},", column.reals[row]);
    fmt::print("{}\n", log.effects[row]);
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count == 5 && words[1] == std::string_view("--print")) {
    print_log({words[2], std::stoul(words[3]), std::stoul(words[4])});
    return 0;
  }
  if (count < 2) throw std::invalid_argument("usage: calibration TABLE.md [LOGS [TASK]]");
  const std::size_t logs = count > 2 ? std::stoul(words[2]) : 200;
  std::ostringstream done;
  done << std::ifstream(words[1]).rdbuf();
  std::ofstream table(words[1], std::ios::app);
  if (done.view().empty()) {
    table << "| task | size | logs | a finding | right | depends | cut covered | bound covers | "
             "gain covered | gain over log covered | paper's score | true gain | lowest bound |\n"
             "|---|---|---|---|---|---|---|---|---|---|---|---|---|\n";
  }
  for (const Row& row : rows()) {
    const std::string name = fmt::format("| {} | {}{} |", row.task, row.episodes,
                                         row.steps == 0 ? "" : fmt::format(" x {}", row.steps));
    if ((count > 3 && row.task != words[3]) || done.view().find(name) != std::string::npos)
      continue;
    const std::string line = name + measured(row, logs);
    table << line << std::endl;
    fmt::print("{}\n", line);
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
