#include "peephole/refine/config.h"

#include <algorithm>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"
#include "peephole/env/wrappers.h"
#include "peephole/refine/task_features.h"

namespace peephole::refine {
namespace {

/// In the order of the enumerations.
std::vector<std::string> evaluators() { return {"features", "history", "tree"}; }
std::vector<std::string> sources() { return {"features", "latent", "viterbi", "random", "none"}; }

template <typename Enum>
Enum chosen(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

std::vector<Setting> shared_settings(const Task& task) {
  return {
      Setting("episodes", 0,
              "Episodes to learn from. With 0, `trees` goes by `refine.steps`. The default of "
              "`levels` is 200.",
              0, 1e6)
          .formerly(200),
      {"seed", 0, "The seed of the task and of every search.", 0},
      {"threads", 0, "For `levels`. 0 takes one for each core. The result does not depend on it.",
       0, 256},
      {"task.id", task.id, "The task."},
      Setting{.key = "refine.search",
              .initial = "trees",
              .help =
                  "`trees` searches on real returns and then asks. `levels` splits binned "
                  "features as it learns, and is the default if one of its own settings is given.",
              .choices = {"trees", "levels"}}
          .formerly("levels"),
      {"refine.start", "",
       "What the agent sees at first: features and questions, with commas between them. A "
       "built-in task or a model has a default of its own."},
      Setting("refine.max_rules", 0,
              "The most rules that the result may have. 0 sets no such limit.", 0, 2000)
          .formerly(0),
      Setting("refine.max_splits", 63,
              "The most splits. `levels` counts merged ones too, and its default is 5.", 0, 500)
          .formerly(5),
      {"refine.gamma", 0.99, "The discount of the values. A task may have a default of its own.", 0,
       0.999},
      {"refine.max_steps", 10'000, "An episode that lasts this long is cut off.", 1, 1e7},
      Setting("refine.final_episodes", 0,
              "Further episodes that measure the final policy. 0 takes 100, and under `trees` more "
              "for up to a tenth of the budget.",
              0, 1e6)
          .formerly(100),
      Setting("refine.feature_names", "",
              "Your names for the observation's values, with commas between them.")
          .formerly(""),
      Setting("refine.action_names", "", "Your names for the actions, with commas between them.")
          .formerly("")};
}

std::vector<Setting> tree_settings() {
  return {
      Setting("refine.steps", 0,
              "For `trees`: about the most steps to learn from. 0 chooses by the episodes' length.",
              0, 1e10)
          .formerly(0),
      Setting("refine.price", 0.005,
              "For `trees`: twice as many rules must gain this share of what the rules earn over "
              "the best single action.",
              0, 1)
          .formerly(0.005),
      Setting("refine.sums", true, "For `trees`: whether a rule may add or subtract two values.")
          .formerly(true),
      Setting("refine.past", true, "For `trees`: whether a rule may read pieces of the past.")
          .formerly(true),
      Setting("refine.hidden", false,
              "For `trees`: whether it may propose what `task.reveal` shows. The default is true "
              "if the task has a `refine.start` and no teacher, or if you set `task.reveal`.")
          .formerly(true),
      Setting("refine.teacher", "", "For `trees`: the run folder of a trained agent to learn from.")
          .formerly("")};
}

std::vector<Setting> level_settings() {
  return {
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
      {"refine.every", 20, "Episodes between checks for a split.", 1, 1e6},
      {"refine.min_gain", 0.05,
       "A cut of a known feature must add this share of what the present observations are worth "
       "over the best single action. A split that adds less is merged back.",
       0, 100},
      {"refine.ask_again", false,
       "Whether a declined proposal may come back at once. If not, it waits until its observation "
       "has twice the visits. The default is true under the tree, unless a person answers."},
      {"refine.merge", true,
       "Whether the last eighth of the episodes goes to taking back splits that add nothing."},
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
  };
}

bool is_given(const Overrides& overrides, std::string_view key) {
  return std::ranges::count(overrides, key, &Overrides::value_type::first) > 0;
}

/// `levels` if the user has set what only that search reads, as a script for release 0.1 may.
std::string search_for(const Overrides& overrides, const Settings& asked,
                       const Settings& defaults) {
  const bool named = is_given(overrides, "refine.search");
  const bool taught = !asked.text("refine.teacher").empty();
  if (named && asked.text("refine.search") == "levels") {
    if (taught) fail("refine.search=levels takes no teacher");
    return "levels";
  }
  for (const Setting& own : level_settings()) {
    const bool changed = asked.value(own.key) != defaults.value(own.key);
    // The page sets `ask_again` for any search, and `default` names none.
    if (!is_given(overrides, own.key) || own.key == "refine.ask_again" ||
        (own.key == "refine.method" && !changed))
      continue;
    if (!named && !taught) return "levels";
    if (changed && own.key != "refine.bins") {
      fail("{} is a setting of refine.search=levels, so it does not go with {}", own.key,
           taught ? "a teacher" : "refine.search=trees");
    }
  }
  return "trees";
}

void configure_levels(const Task& task, const Overrides& overrides, const Settings& asked,
                      Settings& settings) {
  settings.set({{"episodes", 200}, {"refine.max_splits", 5}, {"refine.hidden", true}});
  if (asked.text("refine.method") == "paper") {
    settings.set({{"refine.evaluator", "tree"},
                  {"refine.splits", "viterbi"},
                  {"refine.merge", false},
                  {"refine.max_splits", 100}});
  } else if (asked.text("refine.splits") == "latent") {
    settings.set("refine.evaluator", "history");
  }
  if (has_hidden_features(task)) settings.set("task.reveal", true);
  settings.set(overrides);
  if (settings.size("episodes") == 0) fail("refine.search=levels needs 1 or more episodes");
  if (settings.size("refine.final_episodes") == 0) settings.set("refine.final_episodes", 100);
  if (!is_given(overrides, "refine.pseudo_count") &&
      settings.text("refine.evaluator") != "features")
    settings.set("refine.pseudo_count", 1);
  if (!is_given(overrides, "refine.ask_again"))
    settings.set("refine.ask_again", settings.text("refine.evaluator") == "tree");
  if (has_hidden_features(task) && !settings.flag("task.reveal"))
    fail("refine.search=levels needs task.reveal, as the designer reads the hidden features");
  if (distractor_count(task, settings) > 0)
    fail("refine.search=levels takes no task.distractors, as it tabulates the features' states");
}

void configure_trees(const Task& task, const Overrides& overrides, const Settings& asked,
                     Settings& settings) {
  if (has_hidden_features(task)) {
    const bool taught = !asked.text("refine.teacher").empty();
    const bool wanted = is_given(overrides, "task.reveal")
                            ? asked.flag("task.reveal")
                            : !taught && !settings.text("refine.start").empty();
    settings.set({{"task.reveal", !taught}, {"refine.hidden", wanted}});
  }
  if (const std::size_t most = asked.size("refine.max_rules"); most > 0)
    settings.set("refine.max_splits",
                 static_cast<std::int64_t>(std::min<std::size_t>(most - 1, 500)));
  settings.set(overrides);
}

}  // namespace

std::vector<Setting> declared_settings(const Task& task) {
  std::vector<Setting> settings = shared_settings(task);
  for (const auto& more : {tree_settings(), level_settings(), task.parameters})
    settings.insert(settings.end(), more.begin(), more.end());
  for (Setting& own : wrapper_settings(task)) {
    if (own.key == "task.distractors") settings.push_back(std::move(own));
  }
  return settings;
}

Settings configure(const Task& task, const Overrides& overrides) {
  if (is_given(overrides, "task.flicker"))
    fail("refine takes no task.flicker, which would blank the known features");
  Settings settings(declared_settings(task), task.open_parameters ? "task." : "");
  for (const auto& [key, value] : task.defaults) {
    if (key.starts_with("refine.")) settings.set(key, value);
  }
  Settings asked = settings;
  asked.set(overrides);
  const std::string search = search_for(overrides, asked, settings);
  settings.set("refine.search", search);
  (search == "levels" ? configure_levels : configure_trees)(task, overrides, asked, settings);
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
      final_episodes(settings.size("refine.final_episodes")),
      steps(settings.size("refine.steps")),
      max_rules(settings.size("refine.max_rules")),
      price(settings.real("refine.price")) {}

}  // namespace peephole::refine
