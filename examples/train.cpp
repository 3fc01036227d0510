// Trains and evaluates a built-in task or a .pomdp model from a settings file, with no Python:
//
//     build/examples/train examples/tmaze.toml runs/tmaze [--resume] [KEY=VALUE]...
//
// It writes the same run folder as `peephole train`, and prints one JSON object.
#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "peephole/core/error.h"
#include "peephole/core/toml.h"
#include "peephole/run/agent.h"
#include "peephole/run/configuration.h"
#include "peephole/tasks/builtin.h"
#include "peephole/tasks/pomdp/model_task.h"
#ifdef PEEPHOLE_HAS_SUMO
#include "peephole/tasks/sumo/traffic.h"
#endif

namespace {

using namespace peephole;

/// The signal that has asked for a stop, or 0. A handler may run on any thread.
std::atomic<int> stop_signal = 0;

/// One that is ignored stays so, as SIGHUP under nohup.
void note_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, SIG_IGN) != SIG_IGN)
      std::signal(number, [](int caught) { stop_signal = caught; });
  }
  std::signal(SIGPIPE, SIG_IGN);  // whatever read our output may end first
}

void check_interrupt() {
  if (stop_signal != 0) throw Interrupted();
}

/// Unlike fmt::print, it does not throw once the terminal is gone.
void say(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

Task named_task(const Overrides& settings) {
  std::vector<Task> tasks = builtin_tasks();
#ifdef PEEPHOLE_HAS_SUMO
  tasks.push_back(traffic_task());
#endif
  const std::string id = task_id(settings);
  if (id.empty()) fail("the settings name no task. Add id = \"tmaze\", say, under [task].");
  return pomdp::names_a_model(id) ? pomdp::model_task(id) : find_task(tasks, id);
}

/// Returns the run's settings. The agent, and any simulator that it holds, ends here.
Settings train(const Task& task, const Overrides& settings, const std::string& folder,
               bool resume) {
  Agent agent =
      resume ? Agent::resume(task, settings, folder) : Agent::start(task, settings, folder);
  for (const std::string& notice : agent.notices()) say(notice);
  double shown_at = agent.report().seconds;
  const auto show = [&](const Report& report) {
    for (const std::string& change : report.memory_changes) say(change);
    if (report.seconds >= shown_at + 5) {
      shown_at = report.seconds;
      say(fmt::format("{} steps, mean return {:.2f}", report.progress.steps,
                      report.progress.mean_return));
    }
    check_interrupt();
    return true;
  };
  agent.set_check_interrupt(check_interrupt);
  agent.learn(show);
  for (const RememberedPiece& piece : agent.remembers())
    say(fmt::format("It remembers {}, {}.", piece.text, piece.meaning));
  return agent.settings();
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) fail("usage: train SETTINGS.toml FOLDER [--resume] [KEY=VALUE]...");
  const std::string& folder = arguments[1];
  Overrides overrides = read_toml(arguments[0]);
  bool resume = false;
  for (const std::string& argument : std::span(arguments).subspan(2)) {
    const std::size_t equals = argument.find('=');
    if (argument == "--resume") {
      resume = true;
    } else if (equals == std::string::npos) {
      fail("\"{}\" is neither --resume nor KEY=VALUE", argument);
    } else {
      overrides.emplace_back(argument.substr(0, equals), argument.substr(equals + 1));
    }
  }
  const Task task = named_task(overrides);
  overrides.emplace_back("task.id", task.id);  // a model's path is absolute by now
  const Settings settings = train(task, overrides, folder, resume);

  const Policy policy = Policy::load(std::filesystem::path(folder) / RunFolder::kPolicy);
  const Evaluation result =
      evaluate(policy, task, settings,
               {.episodes = settings.size("eval.episodes"),
                .sample = settings.flag("eval.sample"),
                .on_progress = [](std::size_t /*done*/) { check_interrupt(); }});
  fmt::print("{{\"episodes\": {}, \"mean_return\": {}, \"mean_length\": {}}}\n",
             result.returns.size(), result.mean_return, result.mean_length);
}

}  // namespace

int main(int count, char** words) {
  note_stop_signals();
  try {
    run({words + 1, words + count});
    return 0;
  } catch (const Interrupted&) {
    std::fputs("Stopped and saved. Add --resume to go on.\n", stderr);
    return 128 + stop_signal;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
