// How often the audit finds something in logs whose answer is known, beside the paper's score:
//
//     calibration [LOGS [TASK]]
#include <fmt/format.h>

#include <cmath>
#include <cstdio>

#include "audit/simulated_logs.h"
#include "peephole/audit/audit.h"
#include "peephole/core/threads.h"
#include "peephole/refine/split_search.h"
#include "peephole/run/configuration.h"
#include "peephole/run/recording.h"
#include "peephole/tasks/builtin.h"

namespace {

using namespace peephole;
using audit::SimulatedLog;

struct Row {
  std::string_view task;
  std::size_t episodes;
  std::size_t steps;
  /// A step, where it is known and not 0.
  double gain = 0;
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

/// Whether there was a finding, the right one, an interval and a bound that cover, and a proposal.
std::array<bool, 5> trial(const Row& row, std::uint64_t seed) {
  const bool played = row.task == "tmaze" || row.task == "cheese-maze";
  SimulatedLog log =
      played ? recorded(row, seed) : SimulatedLog(row.task, row.episodes, row.steps, seed);
  const audit::Result result = audit::run(log.records, log.options);
  const audit::Finding& first = result.findings[0];
  const auto expected = [&](const audit::Finding& finding) {
    if (row.task == "tmaze")
      return finding.feature.find("cue other") != std::string::npos &&
             finding.feature.starts_with("last");
    return finding.feature == "signal";
  };
  const bool by_memory = result.verdict == "remember" && (first.feature == "previous observation" ||
                                                          first.feature.starts_with("last state"));
  const auto own = std::ranges::find_if(result.findings, expected);
  const bool covered =
      own != result.findings.end() && own->interval[0] <= row.gain && row.gain <= own->interval[1];
  return {first.significant, first.significant && (expected(first) || (played && by_memory)),
          covered, result.bound >= row.gain, paper_proposes(log, row, seed)};
}

std::vector<Row> rows() {
  std::vector<Row> all;
  for (const char* task :
       {"noise", "predictive", "half-tied", "drifting", "Markov", "trap", "slow trap"}) {
    all.insert(all.end(), {{task, 200, 20}, {task, 2000, 20}});
  }
  for (const char* task : {"noise", "predictive", "half-tied", "drifting"})
    all.push_back({task, 2000, 1});
  all.insert(all.end(), {{"half-tied", 200, 200},
                         {"slow trap", 10, 20},
                         {"slow trap", 50, 20},
                         {"bandit", 200, 1, 0.08},
                         {"bandit", 2000, 1, 0.08},
                         {"bandit", 200, 20, 0.08},
                         {"bandit", 2000, 20, 0.08},
                         {"tmaze", 200, 3, 1.0 / 3},
                         {"tmaze", 2000, 3, 1.0 / 3},
                         {"cheese-maze", 200, 20},
                         {"cheese-maze", 2000, 20}});
  return all;
}

}  // namespace

int main(int count, char** words) try {
  const std::size_t logs = count > 1 ? std::stoul(words[1]) : 200;
  fmt::print(
      "| task | episodes x steps | a finding | the right one | interval covers | bound covers | "
      "paper's score |\n");
  for (const Row& row : rows()) {
    if (count > 2 && row.task != words[2]) continue;
    std::vector<std::array<bool, 5>> trials(logs);
    each_job(logs, available_cores(), [&](std::size_t seed) { trials[seed] = trial(row, seed); });
    fmt::print("| {} | {} x {} |", row.task, row.episodes, row.steps);
    for (std::size_t column = 0; column < 5; ++column) {
      const auto hits =
          std::ranges::count_if(trials, [&](const auto& flags) { return flags[column]; });
      const bool applies =
          column == 0 || column == 4 || row.gain > 0 || (column == 1 && row.task == "cheese-maze");
      fmt::print("{} |", applies ? fmt::format(" {:.3g}%", 100 * static_cast<double>(hits) /
                                                               static_cast<double>(logs))
                                 : "");
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
