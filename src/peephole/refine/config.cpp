#include "peephole/refine/config.h"

#include <algorithm>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"

namespace peephole::refine {
namespace {

/// In the order of the enumerations.
std::vector<std::string> evaluators() { return {"features", "history", "tree"}; }
std::vector<std::string> sources() { return {"features", "latent", "viterbi", "random", "none"}; }

template <typename Enum>
Enum chosen(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

std::vector<Setting> declared_settings(const Task& task) {
  std::vector<Setting> settings = {
      {"episodes", 200, "Episodes to learn from.", 1, 1e6},
      {"seed", 0, "The seed of the task and of every search.", 0},
      {"threads", 0, "0 takes one for each core. The result does not depend on it.", 0, 256},
      {"task.id", task.id, "The task."},
      {.key = "refine.method",
       .initial = "default",
       .help = "`paper` changes these defaults: the `tree` evaluator, `viterbi` splits, no merging "
               "and up to 100 splits.",
       .choices = {"default", "paper"}},
      {.key = "refine.evaluator",
       .initial = "features",
       .help = "What values a policy: a model of the known features, a model of the last two "
               "different observations (the default with `latent` splits), or the paper's "
               "trajectory tree.",
       .choices = evaluators()},
      {.key = "refine.splits",
       .initial = "features",
       .help = "Where proposals come from: every cut of the known features, a two-state model "
               "labelled by its posterior or by Viterbi, random labels, or nowhere.",
       .choices = sources()},
      {"refine.start", "",
       "What the agent sees at first: features and questions, with commas between them. A "
       "built-in task or a model has a default of its own."},
      {"refine.every", 20, "Episodes between checks for a split.", 1, 1e6},
      {"refine.max_splits", 5, "The most splits that a run may make, merged ones included.", 0,
       500},
      {"refine.min_gain", 0.05,
       "A cut of a known feature must add this share of what the present observations are worth "
       "over the best single action. A split that adds less is merged back.",
       0, 100},
      {"refine.ask_again", false,
       "Whether a declined proposal may come back at once. If not, it waits until its observation "
       "has twice the visits. The default is true under the tree, unless a person answers."},
      {"refine.merge", true,
       "Whether the last eighth of the episodes goes to taking back splits that add nothing."},
      {"refine.gamma", 0.99, "The discount of the values. A task may have a default of its own.", 0,
       0.999},
      {"refine.pseudo_count", 0.1,
       "Imagined visits for each action: the optimism of a model, or the tree's C. The default is "
       "1 "
       "unless the evaluator is `features`.",
       1e-6, 1e6},
      {"refine.restarts", 5,
       "Random restarts of a model's policy search. A large model gets fewer.", 0, 1000},
      {"refine.bonus", 3.0, "The tree's optimism, as a multiple of the largest reward's size.", 0,
       1e6},
      {"refine.threshold", 0.25, "The least score of a proposal under the tree.", 0},
      {"refine.bootstrap", 10,
       "Samples for the score of the paper's appendix. Below 2, its main text's score is used.", 0,
       1000},
      {"refine.bins", 8, "Levels of each real value of a Gymnasium task.", 2, 256},
      {"refine.max_steps", 10'000, "An episode that lasts this long is cut off.", 1, 1e7},
      {"refine.final_episodes", 100, "Further episodes that measure the final policy.", 1, 1e6},
  };
  settings.insert(settings.end(), task.parameters.begin(), task.parameters.end());
  return settings;
}

Settings configure(const Task& task, const Overrides& overrides) {
  Settings asked(declared_settings(task), task.open_parameters ? "task." : "");
  Settings settings = asked;
  const auto given = [&](std::string_view key) {
    return std::ranges::count(overrides, key, &Overrides::value_type::first) > 0;
  };
  if (given("task.flicker"))
    fail("refine takes no task.flicker, which would blank the known features");
  if (given("task.distractors") && asked.declaration("task.distractors") == nullptr &&
      !task.own_distractors)
    fail("refine takes no task.distractors, as it tabulates the states of the known features");
  asked.set(overrides);
  for (const auto& [key, value] : task.defaults) {
    if (key.starts_with("refine.")) settings.set(key, value);
  }
  if (asked.text("refine.method") == "paper") {
    settings.set({{"refine.evaluator", "tree"},
                  {"refine.splits", "viterbi"},
                  {"refine.merge", false},
                  {"refine.max_splits", 100}});
  } else if (asked.text("refine.splits") == "latent") {
    settings.set("refine.evaluator", "history");
  }
  settings.set(overrides);
  if (!given("refine.pseudo_count") && settings.text("refine.evaluator") != "features") {
    settings.set("refine.pseudo_count", 1);
  }
  if (!given("refine.ask_again"))
    settings.set("refine.ask_again", settings.text("refine.evaluator") == "tree");
  if (std::ranges::count(task.parameters, "task.reveal", &Setting::key) > 0) {
    if (given("task.reveal") && !asked.flag("task.reveal"))
      fail("refine needs task.reveal, as the designer reads the hidden features");
    settings.set("task.reveal", true);
  }
  if (settings.text("task.id") != task.id) {
    fail("the settings are for the task {}, not {}", settings.text("task.id"), task.id);
  }
  return settings;
}

Config::Config(const Settings& settings)
    : episodes(settings.size("episodes")),
      seed(settings.size("seed")),
      threads(settings.size("threads") == 0 ? available_cores() : settings.size("threads")),
      evaluator(chosen<Evaluator>(evaluators(), settings.text("refine.evaluator"))),
      splits(chosen<Splits>(sources(), settings.text("refine.splits"))),
      start(settings.text("refine.start")),
      every(settings.size("refine.every")),
      max_splits(settings.size("refine.max_splits")),
      min_gain(settings.real("refine.min_gain")),
      ask_again(settings.flag("refine.ask_again")),
      merge(settings.flag("refine.merge")),
      gamma(settings.real("refine.gamma")),
      pseudo_count(settings.real("refine.pseudo_count")),
      restarts(settings.size("refine.restarts")),
      bonus(settings.real("refine.bonus")),
      threshold(settings.real("refine.threshold")),
      bootstrap(settings.size("refine.bootstrap")),
      final_episodes(settings.size("refine.final_episodes")) {}

}  // namespace peephole::refine
