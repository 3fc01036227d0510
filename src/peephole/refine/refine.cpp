#include "peephole/refine/refine.h"

#include "peephole/core/error.h"
#include "peephole/refine/config.h"
#include "peephole/refine/level_search.h"
#include "peephole/refine/task_features.h"
#include "peephole/refine/trees/growing.h"
#include "peephole/refine/trees/playground.h"

namespace peephole::refine {

Result run(const Task& task, const Overrides& overrides, const Designer& designer,
           const Observer& observer) {
  const Settings settings = configure(task, overrides);
  if (const std::string& name = settings.text("refine.teacher"); !name.empty())
    fail("refine.teacher names {}, but no teacher was passed", name);
  return settings.text("refine.search") == "levels"
             ? split_levels(task, settings, designer, observer)
             : trees::grow(task, settings, nullptr, designer, observer);
}

Result run(const Task& task, const Teacher& teacher, const Overrides& overrides,
           const Designer& designer, const Observer& observer) {
  Overrides named{{"refine.teacher", "(an agent in memory)"}};
  named.insert(named.end(), overrides.begin(), overrides.end());
  return trees::grow(task, configure(task, named), &teacher, designer, observer);
}

Played play(const Result& result, const Task& task, const Overrides& changes, std::size_t episodes,
            std::uint64_t seed, const Observer& observer) {
  constexpr std::size_t kMaxEpisodes = 100'000'000;
  if (episodes < 1 || episodes > kMaxEpisodes)
    fail("the number of episodes must be from 1 to {}, not {}", kMaxEpisodes, episodes);
  const std::vector<Setting> declared = declared_settings(task);
  Overrides given = with_legacy_values(declared, result.settings);
  // On another task, the parameters of the first mean nothing.
  std::erase_if(given, [&](const auto& own) {
    return !task.open_parameters && std::ranges::count(declared, own.first, &Setting::key) == 0;
  });
  for (const auto& change : changes) {
    if (!change.first.starts_with("task.") && change.first != "refine.max_steps") {
      fail("{} cannot change in an evaluation; only the task's parameters and refine.max_steps can",
           change.first);
    }
    given.push_back(change);
  }
  given.emplace_back("task.id", task.id);
  const Settings settings = configure(task, given);
  std::unique_ptr<Env> env = make_env(task, settings);
  require_refinable(*env, SIZE_MAX);
  const Spaces& spaces = env->spaces();
  if (spaces.action.count(0) != result.actions.size())
    fail("the rules have {} actions, and the task is {}", result.actions.size(), spaces.describe());
  trees::Playground playground(std::move(env), settings.size("refine.max_steps"), observer);
  Random random(seed, 3);
  std::optional<RuleActor> actor = result.actor;
  std::vector<double> values;
  const auto choose = [&](trees::Row row, const Teacher::Step& step) {
    if (actor) return actor->act(step);
    values.assign(row.begin(), row.end());
    return static_cast<std::uint32_t>(result.act(values, random) - result.first_action);
  };
  // The task starts each later episode by itself, from the first one's seed.
  playground.play(choose, {.seed = Random(seed).next()});
  while (playground.returns().size() < episodes) playground.play(choose, {});
  return {playground.returns(),
          static_cast<double>(playground.steps()) / static_cast<double>(episodes)};
}

}  // namespace peephole::refine
