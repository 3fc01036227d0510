#include "peephole/run/agent.h"

#include <fstream>
#include <optional>

#include "error_matchers.h"
#include "file_size_limit.h"
#include "peephole/run/configuration.h"
#include "peephole/run/presets.h"
#include "peephole/tasks/builtin.h"
#include "ppo/scripted_task.h"
#include "scratch_folder.h"

namespace peephole {
namespace {

namespace fs = std::filesystem;

Task builtin(const std::string& id) { return find_task(builtin_tasks(), id); }

/// Ten updates of 64 steps, with a checkpoint after every third.
Overrides tiny(const Overrides& more = {}) {
  Overrides overrides = {{"net.hidden", 8},
                         {"net.memory", 8},
                         {"net.head", 8},
                         {"ppo.envs", 4},
                         {"ppo.horizon", 16},
                         {"ppo.sequence", 8},
                         {"ppo.minibatch", 32},
                         {"steps", 640},
                         {"threads", 2},
                         {"checkpoint.every", 192},
                         {"net.remember_action", true},
                         {"net.remember_reward", true}};
  overrides.insert(overrides.end(), more.begin(), more.end());
  return overrides;
}

std::string contents(const fs::path& path) { return read_file(path, 1U << 24U); }

std::ptrdiff_t lines(const fs::path& path) { return std::ranges::count(contents(path), '\n'); }

/// Leaves `learn` with nothing saved, as a kill does.
struct Killed : std::exception {};

Observer kill_at(std::uint64_t update) {
  return [=](const Report& report) {
    return report.progress.updates < update ? true : throw Killed();
  };
}

class Runs : public testing::Test {
 protected:
  [[nodiscard]] fs::path at(const std::string& name) const { return folder_ / name; }

 private:
  ScratchFolder folder_;
};

TEST_F(Runs, KilledAndResumedEndWithTheSameWeights) {
  for (const Task& task : builtin_tasks()) {
    for (const std::string kind : {"linear", "stack", "full"}) {
      SCOPED_TRACE(task.id + " " + kind);
      const Overrides settings = tiny({{"memory", kind},
                                       {"task.flicker", kind == "stack" ? 0.5 : 0},
                                       {"task.distractors", kind == "linear" ? 4 : 0},
                                       {"net.layers", kind == "full" ? 2 : 1},
                                       {"net.separate_critic", kind == "full"}});
      const fs::path whole = at(task.id + kind);
      const fs::path broken = at(task.id + kind + "-broken");
      Agent::start(task, settings, whole).learn();
      EXPECT_THROW(Agent::start(task, settings, broken).learn(kill_at(2)), Killed);
      EXPECT_THROW(Agent::resume(task, {}, broken).learn(kill_at(8)), Killed);
      Agent resumed = Agent::resume(task, settings, broken);
      EXPECT_EQ(resumed.report().progress.steps, 384);
      EXPECT_THAT(resumed.notices(), testing::IsEmpty());
      resumed.learn();
      EXPECT_TRUE(contents(broken / "policy.safetensors") ==
                  contents(whole / "policy.safetensors"));
      EXPECT_EQ(lines(broken / "metrics.jsonl"), 10);
    }
  }
}

TEST_F(Runs, KilledBeforeTheFirstCheckpointResume) {
  const Task task = builtin("tmaze");
  Agent whole = Agent::resume(task, tiny(), at("whole"));
  EXPECT_THAT(whole.notices(), testing::ElementsAre(testing::HasSubstr("no run yet")));
  whole.learn();
  fs::create_directory(at("early"));
  fs::copy(at("whole/config.toml"), at("early"));
  std::ofstream(at("early/checkpoint.safetensors.partial")) << "half";
  Agent::resume(task, {}, at("early")).learn();
  EXPECT_TRUE(contents(at("early/policy.safetensors")) == whole.policy().bytes());
}

TEST_F(Runs, InterruptedSaveTheLatestUpdateAndGoOnWithOtherThreads) {
  const Task task = builtin("warehouse");
  const Observer interrupt = [](const Report&) -> bool { throw Interrupted(); };
  EXPECT_THROW(Agent::start(task, tiny(), at("run")).learn(interrupt), Interrupted);
  EXPECT_EQ(
      Agent::resume(task, {}, at("run")).learn([](const Report&) { return false; }).progress.steps,
      128);
  EXPECT_EQ(Agent::resume(task, {{"threads", 1}, {"steps", 700}}, at("run")).learn().progress.steps,
            704);
}

TEST_F(Runs, InterruptedInAPeriodicEvaluationKeepThatUpdate) {
  const Task task = builtin("tmaze");
  const Overrides settings = tiny({{"eval.every", 128}, {"eval.episodes", 2}});
  {
    Agent agent = Agent::start(task, settings, at("run"));
    agent.set_check_interrupt([] { throw Interrupted(); });
    EXPECT_THROW(agent.learn(), Interrupted);
  }
  EXPECT_EQ(lines(at("run/metrics.jsonl")), 2);
  Agent resumed = Agent::resume(task, {}, at("run"));
  EXPECT_EQ(resumed.report().progress.steps, 128);
  resumed.learn();
  Agent whole(task, settings);
  whole.learn();
  EXPECT_TRUE(resumed.policy().bytes() == whole.policy().bytes());
}

TEST_F(Runs, BegunInBf16GoOnInF32) {
  if (!nn::supports(nn::Precision::kBf16)) GTEST_SKIP() << "this processor has no bf16";
  const Task task = builtin("tmaze");
  Agent::start(task, tiny({{"net.precision", "bf16"}}), at("run")).learn();
  Agent resumed = Agent::resume(task, {{"net.precision", "f32"}, {"steps", 704}}, at("run"));
  EXPECT_EQ(resumed.report().progress.steps, 640);
  EXPECT_EQ(resumed.learn().progress.steps, 704);
  EXPECT_EQ(Policy::load(at("run/policy.safetensors")).config().precision, nn::Precision::kF32);
}

TEST_F(Runs, OfAFaultyTaskKeepTheLastGoodCheckpointAndSayThatEpisodesRestart) {
  const Task task = scripted({.outcome = [](int step, std::span<const float>) {
    return Outcome{step == 120 ? std::nanf("") : 1};
  }});
  EXPECT_THAT([&] { Agent::start(task, tiny(), at("run")).learn(); },
              fails_with("step 120", "NaN"));
  Agent resumed = Agent::resume(task, {}, at("run"));
  EXPECT_EQ(resumed.report().progress.steps, 384);
  EXPECT_THAT(resumed.notices(), testing::ElementsAre(testing::HasSubstr("new episodes")));
  EXPECT_EQ(resumed.learn().progress.steps, 640);
}

TEST_F(Runs, OnAFullDiskResume) {
  const Task task = builtin("tmaze");
  const auto learn_until_full = [&] {
    std::optional<FileSizeLimit> limit;
    Agent::start(task, tiny(), at("run")).learn([&](const Report& report) {
      if (report.progress.updates == 4) limit.emplace(4096);
      return true;
    });
  };
  EXPECT_THAT(learn_until_full, fails_with("run/checkpoint.safetensors: File too large"));
  Agent resumed = Agent::resume(task, {}, at("run"));
  EXPECT_EQ(resumed.report().progress.steps, 192);
  resumed.learn();
  Agent whole(task, tiny());
  whole.learn();
  EXPECT_TRUE(resumed.policy().bytes() == whole.policy().bytes());
}

TEST_F(Runs, AreNotOverwrittenOrMixedUp) {
  const Task task = builtin("tmaze");
  const auto resume = [&](const Task& on, const Overrides& overrides) {
    return [=, this] { Agent::resume(on, overrides, at("run")); };
  };
  {
    const Agent running = Agent::start(task, tiny(), at("run"));
    EXPECT_THAT(resume(task, {}), fails_with("another run is writing"));
  }
  EXPECT_THAT([&] { Agent::start(task, tiny(), at("run")); }, fails_with("--resume"));
  EXPECT_THAT(resume(builtin("warehouse"), {}), fails_with("\"tmaze\", not \"warehouse\""));
  EXPECT_THAT(resume(task, {{"ppo.envs", 8}}), fails_with("ppo.envs is 4, not 8"));

  const std::string policy = contents(at("run/policy.safetensors"));
  const fs::path checkpoint = at("run/checkpoint.safetensors");
  Agent(task, tiny({{"seed", 9}})).save(at("other"));
  replace_file(checkpoint, contents(at("other/checkpoint.safetensors")));
  EXPECT_THAT(resume(task, {}), fails_with("another run", "seed is 9, not 0"));
  replace_file(checkpoint, policy);
  EXPECT_THAT(resume(task, {}), fails_with("not a Peephole checkpoint"));
  fs::resize_file(checkpoint, policy.size() - 1);
  EXPECT_THAT(resume(task, {}), fails_with("cut off"));
  fs::remove(checkpoint);
  EXPECT_THAT(resume(task, {}), fails_with("checkpoint.safetensors", "No such file"));
  EXPECT_TRUE(contents(at("run/policy.safetensors")) == policy);
}

TEST_F(Runs, LeaveWhatTheUserWritesWhileTheyAreOpen) {
  Agent agent = Agent::start(builtin("tmaze"), tiny({{"eval.every", 320}}), at("run"));
  const std::string edited = contents(at("run/config.toml")) + "# a remark\n";
  replace_file(at("run/config.toml"), edited);
  replace_file(at("run/best.safetensors"), "mine");
  EXPECT_THAT([&] { agent.learn(); }, fails_with("best.safetensors was not written by Peephole"));
  EXPECT_EQ(contents(at("run/best.safetensors")), "mine");
  EXPECT_EQ(contents(at("run/config.toml")), edited);
}

TEST_F(Runs, RepeatFromTheirOwnConfigAndThroughSaveAndLoad) {
  const Task task = builtin("tmaze");
  Agent first = Agent::start(task, tiny({{"task.noise", 3}, {"seed", 4}}), at("first"));
  first.learn();
  Agent again(task, stored_settings(at("first")));
  again.learn([](const Report& report) { return report.progress.updates < 4; });
  again.save(at("saved"));
  Agent loaded = Agent::load(task, {}, at("saved"));
  loaded.learn();
  EXPECT_EQ(lines(at("saved/metrics.jsonl")), 4);
  loaded.save(at("saved"));
  EXPECT_EQ(lines(at("saved/metrics.jsonl")), 10);
  EXPECT_TRUE(contents(at("saved/policy.safetensors")) == first.policy().bytes());
}

TEST_F(Runs, KeepThePolicyOfTheBestEvaluationWhichChangesNothing) {
  const Task task = builtin("cartpole-novel");
  Agent agent = Agent::start(task, tiny({{"eval.every", 128}, {"eval.episodes", 4}}), at("run"));
  std::vector<std::pair<double, std::string>> evaluated;
  agent.learn([&](const Report& report) {
    if (report.eval_return) evaluated.emplace_back(*report.eval_return, agent.policy().bytes());
    return true;
  });
  ASSERT_EQ(evaluated.size(), 5);
  const auto best =
      std::ranges::max_element(evaluated, {}, [](const auto& one) { return one.first; });
  EXPECT_TRUE(contents(at("run/best.safetensors")) == best->second);
  Agent unevaluated(task, tiny());
  unevaluated.learn();
  EXPECT_TRUE(unevaluated.policy().bytes() == agent.policy().bytes());
}

TEST(Configuration, UsersValuesWinOverThePresetWhichWinsOverTheDefaults) {
  const Task task = builtin("warehouse");
  EXPECT_EQ(configure(task, {{"memory", "manual"}}).sizes("remember").size(), 24);
  EXPECT_EQ(configure(task, {{"memory", "manual"}, {"preset", "default"}}).sizes("remember").size(),
            0);
  EXPECT_EQ(configure(task, {{"remember", "1,2"}, {"preset", "tmaze"}}).sizes("remember").size(),
            2);
  for (const Preset& preset : presets()) {
    EXPECT_EQ(configure(task, {{"preset", preset.name}}).text("preset"), preset.name);
  }
  EXPECT_THAT([&] { return configure(task, {{"format", 2}}); }, fails_with("format 2", "Upgrade"));
  EXPECT_THAT([&] { return Agent(task, {{"remember", 1}, {"memory", "full"}}); },
              fails_with("--memory manual"));
}

}  // namespace
}  // namespace peephole
