// Kills training, saving over a run and resuming, and fills the disk under them. After each fault
// the folder must hold a whole state, and must resume to the weights of a run that had no fault.
//
//     faults [KILLS [STRIDE [SEED]]]
//
// KILLS come at random moments. Then a kill, and a full disk, come at each call that changes a
// file, or at one in STRIDE. Runs take one thread, so this process may fork.

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <map>
#include <optional>
#include <thread>

#include "injection.h"
#include "peephole/core/error.h"
#include "peephole/core/random.h"
#include "peephole/core/temporary_folder.h"
#include "peephole/run/agent.h"
#include "peephole/tasks/builtin.h"

namespace peephole {
namespace {

namespace fs = std::filesystem;
using faults::Fault;
using Files = std::map<std::string, std::string>;
using Seconds = std::chrono::duration<double>;

const std::vector<std::string> kNames = {"config.toml", "metrics.jsonl", "policy.safetensors",
                                         "best.safetensors", "checkpoint.safetensors"};
const Files kUsersFiles = {{"notes.txt", "mine"}, {"policy.safetensors.partial", "mine too"}};
constexpr int kStepsPerUpdate = 32;
constexpr int kUpdates = 6;
constexpr int kUpdatesBeforeStop = 3;

Task task() { return find_task(builtin_tasks(), "cartpole-novel"); }

/// Seed 0 keeps a best policy, and seed 1 does not.
Overrides settings(int seed) {
  return {{"seed", seed},
          {"threads", 1},
          {"net.hidden", 8},
          {"net.memory", 8},
          {"net.head", 8},
          {"ppo.envs", 2},
          {"ppo.horizon", 16},
          {"ppo.sequence", 8},
          {"ppo.epochs", 1},
          {"steps", kUpdates * kStepsPerUpdate},
          {"checkpoint.every", 2 * kStepsPerUpdate},
          {"eval.every", seed == 0 ? kStepsPerUpdate : 0},
          {"eval.episodes", 2}};
}

void require(bool holds, std::string_view otherwise) {
  if (!holds) fail("{}", otherwise);
}

/// As the library's readers find them.
Files files_in(const fs::path& folder) {
  Files files;
  for (const std::string& name : kNames) {
    if (has_file(folder / name)) files[name] = read_file(folder / name, 1U << 24U);
  }
  return files;
}

/// As another program finds them.
bool shows_only_files_of(const fs::path& folder, const Files& run) {
  return std::ranges::all_of(kNames, [&](const std::string& name) {
    std::ifstream file(folder / name, std::ios::binary);
    return !file || (run.contains(name) &&
                     run.at(name) == std::string(std::istreambuf_iterator<char>(file), {}));
  });
}

/// A run without faults: its policy and its best policy after each update, and its folder halfway.
struct Reference {
  Reference(int run_seed, const fs::path& folder) : seed(run_seed) {
    Agent agent(task(), settings(seed));
    const auto keep = [&](const Report& report) {
      agent.save(folder);
      states.push_back(files_in(folder));
      if (report.progress.updates == kUpdatesBeforeStop) halfway = states.back();
      return true;
    };
    keep(agent.report());
    agent.learn(keep);
  }

  void require_state_in(const fs::path& folder) const {
    const Agent agent = Agent::load(task(), {}, folder);
    const std::uint64_t updates = agent.report().progress.updates;
    Files found = files_in(folder);
    Files wanted = states.at(updates);
    require(agent.policy().bytes() == wanted["policy.safetensors"], "the checkpoint is wrong");
    for (const char* name : {"config.toml", "policy.safetensors", "best.safetensors"})
      require(found[name] == wanted[name], fmt::format("{} is not the checkpoint's", name));
    require(std::cmp_greater_equal(std::ranges::count(found["metrics.jsonl"], '\n'), updates),
            "metrics are lost");
  }

  void require_finish_in(const fs::path& folder) const {
    Agent::resume(task(), settings(seed), folder).learn();
    require_state_in(folder);
    Files found = files_in(folder);
    require(found["policy.safetensors"] == states.back().at("policy.safetensors"),
            "the finished run has other weights");
    require(std::ranges::count(found["metrics.jsonl"], '\n') == kUpdates &&
                std::ranges::count(found["metrics.jsonl"], '{') == kUpdates,
            "the finished run has other metrics");
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      require(fs::is_regular_file(entry.symlink_status()) &&
                  (kUsersFiles.contains(name) || states.back().contains(name)),
              fmt::format("{} is left behind", name));
    }
  }

  int seed;
  std::vector<Files> states;
  Files halfway;
};

struct Scenario {
  std::string name;
  Files before;
  std::function<void(const fs::path&)> act;
  /// Throws unless the folder holds a whole state. Returns the run that it is of.
  std::function<const Reference&(const fs::path&)> check;
};

class Bench {
 public:
  /// Returns whether the fault came before the work was done.
  bool attempt(const Scenario& scenario, Fault fault, long call,
               std::optional<Seconds> kill_after) {
    prepare(scenario);
    const pid_t child = ::fork();
    require(child >= 0, "cannot fork");
    if (child == 0) act_and_exit(scenario, fault, call);
    const auto began = std::chrono::steady_clock::now();
    if (kill_after) {
      std::this_thread::sleep_for(*kill_after);
      ::kill(child, SIGKILL);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    duration_ = std::chrono::steady_clock::now() - began;
    try {
      const bool ended_as_planned =
          WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) <= kStruck;
      require(ended_as_planned, "it crashed, or gave the wrong error");
      scenario.check(folder_).require_finish_in(folder_);
      for (const auto& [name, bytes] : kUsersFiles)
        require(read_file(folder_ / name, 100) == bytes, "a user's file has changed");
    } catch (const Error& error) {
      fmt::print("{}, fault {} at call {}: {}\n", scenario.name, static_cast<int>(fault), call,
                 error.what());
      ++failures_;
    }
    return WIFSIGNALED(status) || WEXITSTATUS(status) == kStruck;
  }

  /// Those that come too late are checked, but not counted.
  int kill_at_random(const Scenario& scenario, int kills, Random& random) {
    attempt(scenario, Fault::kNone, 0, {});
    Seconds whole = duration_;
    for (int landed = 0; landed < kills;) {
      const bool in_time = attempt(scenario, Fault::kNone, 0, whole * random.uniform());
      landed += in_time ? 1 : 0;
      whole *= in_time ? 1.01 : 0.9;  // about one in ten is late, however the machine's load moves
    }
    return kills;
  }

  int strike_each_call(const Scenario& scenario, Fault fault, long first, long stride) {
    int count = 0;
    while (attempt(scenario, fault, first + count * stride, {})) ++count;
    require(count > 0, "no fault was injected");
    return count;
  }

  [[nodiscard]] int failures() const { return failures_; }

 private:
  static constexpr int kStruck = 1;

  void prepare(const Scenario& scenario) const {
    fs::remove_all(folder_);
    fs::create_directory(folder_);
    for (const Files* files : {&scenario.before, &kUsersFiles}) {
      for (const auto& [name, bytes] : *files) std::ofstream(folder_ / name) << bytes;
    }
  }

  [[noreturn]] void act_and_exit(const Scenario& scenario, Fault fault, long call) const {
    faults::inject(fault, call);
    try {
      scenario.act(folder_);
    } catch (const Error& error) {
      ::_exit(std::string_view(error.what()).ends_with("No space left on device") ? kStruck : 2);
    }
    ::_exit(faults::struck() ? kStruck : 0);
  }

  TemporaryFolder temporary_;
  fs::path folder_ = temporary_.path() / "run";
  Seconds duration_{};
  int failures_ = 0;
};

int run(int kills, long stride, std::uint64_t seed) {
  const TemporaryFolder references;
  const Reference first(0, references.path() / "first");
  const Reference second(1, references.path() / "second");
  Agent finished = Agent::load(task(), {}, references.path() / "second");
  const auto is_first = [&](const fs::path& folder) -> const Reference& {
    first.require_state_in(folder);
    return first;
  };
  const std::vector<Scenario> scenarios = {
      {"training",
       {},
       [](const fs::path& folder) { Agent::start(task(), settings(0), folder).learn(); },
       [&](const fs::path& folder) -> const Reference& {
         return files_in(folder).empty() ? first : is_first(folder);
       }},
      {"saving over a run", first.halfway, [&](const fs::path& folder) { finished.save(folder); },
       [&](const fs::path& folder) -> const Reference& {
         const Files found = files_in(folder);
         require(found == first.halfway || found == second.states.back(), "neither run is whole");
         require(fs::exists(folder / RunFolder::kPolicy) &&
                     (shows_only_files_of(folder, first.halfway) ||
                      shows_only_files_of(folder, second.states.back())),
                 "other programs find no policy, or files of both runs");
         return found == first.halfway ? first : second;
       }},
      {"resuming", first.halfway,
       [](const fs::path& folder) { Agent::resume(task(), {}, folder).learn(); }, is_first}};

  Bench bench;
  Random random(seed);
  const auto offset = static_cast<long>(seed) % stride;
  fmt::print("| during | random kills | kills at a call | full disks | failures |\n");
  int share = 0;
  for (const Scenario& scenario : scenarios) {
    const int failures = bench.failures();
    const int at_random = bench.kill_at_random(scenario, (kills + share++) / 3, random);
    const int killed = bench.strike_each_call(scenario, Fault::kKill, offset, stride);
    const int filled = bench.strike_each_call(scenario, Fault::kFullDisk, offset, stride);
    fmt::print("| {} | {} | {} | {} | {} |\n", scenario.name, at_random, killed, filled,
               bench.failures() - failures);
  }
  return bench.failures() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace peephole

int main(int count, char** words) {
  const auto number = [&](int place, int otherwise) {
    return place < count ? std::max(std::atoi(words[place]), 1) : otherwise;
  };
  try {
    return peephole::run(number(1, 1000), number(2, 1), static_cast<std::uint64_t>(number(3, 1)));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
