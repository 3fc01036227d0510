#pragma once

#include <functional>
#include <utility>

#include "peephole/env/task.h"
#include "peephole/env/vector_env.h"
#include "peephole/policy/network_config.h"
#include "peephole/ppo/ppo_config.h"

namespace peephole {

/// A tiny task made of functions. It shows one real number.
struct Script {
  Part action = Part::discrete(2);
  /// From the number of steps taken in the episode.
  std::function<float(int)> observation = [](int step) { return static_cast<float>(step); };
  std::function<Outcome(int step, std::span<const float> action)> outcome;
  /// If given, whether a mask entry is set.
  std::function<bool(int step, std::size_t entry)> legal;
};

class ScriptedEnv {
 public:
  explicit ScriptedEnv(Script script) : script_(std::move(script)) {}
  [[nodiscard]] Spaces spaces() const { return {{Part::box({-99}, {99})}, script_.action}; }
  void reset(Random& /*random*/) { step_ = 0; }
  Outcome step(std::span<const float> action, Random& /*random*/) {
    return script_.outcome(++step_, action);
  }
  void observe(std::span<float> observation) const { observation[0] = script_.observation(step_); }

 protected:
  [[nodiscard]] bool legal(std::size_t entry) const { return script_.legal(step_, entry); }

 private:
  Script script_;
  int step_ = 0;
};

class MaskedEnv : public ScriptedEnv {
 public:
  using ScriptedEnv::ScriptedEnv;
  void mask(std::span<std::uint8_t> flags) const {
    for (std::size_t entry = 0; entry < flags.size(); ++entry) flags[entry] = legal(entry) ? 1 : 0;
  }
};

inline Task scripted(const Script& script) {
  return {
      .id = "scripted", .threaded = true, .make = [script](const Settings&, std::size_t num_envs) {
        return script.legal ? make_vector_env(MaskedEnv(script), num_envs)
                            : make_vector_env(ScriptedEnv(script), num_envs);
      }};
}

/// Small sizes, so that tests stay quick under the sanitizers.
inline Settings small_settings(const Task& task, const Overrides& overrides) {
  std::vector<Setting> declared = task.parameters;
  for (const auto& group : {network_settings(), ppo_settings()}) {
    declared.insert(declared.end(), group.begin(), group.end());
  }
  Settings settings(declared);
  settings.set({{"net.hidden", 16},
                {"net.memory", 16},
                {"net.head", 16},
                {"net.selected", 4},
                {"remember", 0},
                {"ppo.envs", 4},
                {"ppo.horizon", 32},
                {"ppo.sequence", 8},
                {"ppo.minibatch", 64},
                {"ppo.learning_rate", 0.01}});
  settings.set(overrides);
  return settings;
}

}  // namespace peephole
