#include "peephole/refine/trees/growing.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "peephole/core/error.h"
#include "peephole/env/wrappers.h"
#include "peephole/refine/task_features.h"
#include "peephole/refine/trees/interview.h"
#include "peephole/refine/trees/parsing.h"
#include "peephole/refine/trees/translation.h"

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kMaxValues = 2048;
constexpr std::size_t kOpeningSteps = 2000;
/// Without a budget from the user, a search gets this many episodes of its best rules, within
/// bounds on the steps. Then a task of Gymnasium's takes about half a minute.
constexpr double kEpisodesInABudget = 3500;
constexpr double kFewestSteps = 400'000;
constexpr double kMostSteps = 1'700'000;
/// So that the last of a result's `returns` are those of its rules.
constexpr std::size_t kClosingEpisodes = 20;
/// Of all the states' features in a result.
constexpr std::size_t kMaxListedLevels = 100'000;
constexpr double kNormalQuantile = 1.96;

std::array<double, 2> interval_of(Estimate estimate) {
  const double half = kNormalQuantile * estimate.error;
  return {estimate.mean - half, estimate.mean + half};
}

class Grower {
 public:
  Grower(const Task& task, const Settings& settings, const Teacher* teacher,
         const Observer& observer)
      : task_(task),
        settings_(settings),
        config_(settings),
        teacher_(teacher),
        observer_(observer),
        random_(config_.seed),
        playground_(checked(make_env(task, settings)), settings.size("refine.max_steps"), observer),
        met_(playground_.width()) {
    set_budget(kMostSteps);
  }

  Result run(const Designer& designer) && {
    const Spaces& spaces = playground_.env().spaces();
    Result result{.settings = settings_.values(),
                  .actions = action_names(task_, settings_, spaces),
                  .first_action = static_cast<std::int64_t>(spaces.action.low[0])};
    const Vocabulary vocabulary = look_around(result.actions);
    playground_.watch(vocabulary.signals());
    Limits limits = limits_of(vocabulary);
    Search search(playground_, vocabulary, limits, config_, teacher_, random_);
    search.on_survey = [&](double steps) { set_budget(steps); };
    // A given number of episodes must hold those of a designer's changes, and of the final rules.
    const bool counted = config_.episodes > 0 || config_.steps > 0;
    Tree tree = search.improve(limits.frame, counted ? 0.8 : 0.96);
    Interview interview(search, playground_, vocabulary, limits, result.actions, random_);
    tree = interview.run(std::move(tree), designer, counted ? 0.9 : playground_.spent() + 0.6);
    while (config_.episodes > 0 && playground_.has_time(config_.steps > 0 ? 1 : HUGE_VAL))
      playground_.play(tree, {.seed = random_.next()});
    for (std::size_t own = 0;
         config_.episodes == 0 && own < kClosingEpisodes && playground_.has_time(1.8); ++own)
      playground_.play(tree, {.seed = random_.next()});

    result.proposals = interview.proposals();
    for (const Split& split : interview.splits())
      (split.merged > 0 ? result.merged : result.splits).push_back(split);
    result.returns = playground_.returns();
    result.steps = playground_.steps();
    write_down(tree, vocabulary, result);
    for (const auto& [own, earned] : search.sizes()) {
      if (own.leaves() != tree.leaves())
        result.sizes.push_back({rule_of(own, vocabulary), earned.mean, interval_of(earned)});
    }
    std::ranges::sort(result.sizes, {}, [](const Size& size) { return size.rule.nodes.size(); });
    return result;
  }

 private:
  [[nodiscard]] std::unique_ptr<Env> checked(std::unique_ptr<Env> env) const {
    require_refinable(*env, kMaxValues);
    const Spaces& spaces = env->spaces();
    if (teacher_ != nullptr && (teacher_->spaces.observation != spaces.observation ||
                                teacher_->spaces.action != spaces.action)) {
      fail(
          "the task is {}, and the teacher was trained on {}. The spaces and their bounds must be "
          "the same.",
          spaces.describe(), teacher_->spaces.describe());
    }
    return env;
  }

  void set_budget(double episode_steps) {
    const double usual = std::clamp(kEpisodesInABudget * episode_steps, kFewestSteps, kMostSteps) *
                         (task_.threaded ? 4 : 1) * (teacher_ != nullptr ? 2 : 1);
    const bool given = config_.episodes > 0 || config_.steps > 0;
    playground_.set_budget({config_.episodes, given ? static_cast<double>(config_.steps) : usual});
  }

  /// Plays at random, to see what kind of value each feature is.
  Vocabulary look_around(std::span<const std::string> actions) {
    const auto any = [&](Row /*row*/, const Teacher::Step& /*step*/) {
      return static_cast<std::uint32_t>(random_.below(actions.size()));
    };
    do {
      met_.add(playground_.play(any, {.seed = random_.next(), .patience = kOpeningSteps / 2}),
               random_);
    } while (playground_.has_time(0.04) &&
             (playground_.steps() < kOpeningSteps || playground_.returns().size() < 3));
    const Spaces& spaces = playground_.env().spaces();
    Vocabulary vocabulary(features_for_trees(task_, settings_, spaces, met_.rows()),
                          action_feature(actions, static_cast<std::int64_t>(spaces.action.low[0])));
    vocabulary.choose_candidates(met_.rows(), offered(),
                                 teacher_ != nullptr ? teacher_->remembers : std::vector<Signal>());
    if (!settings_.flag("refine.sums")) vocabulary.withdraw(Vocabulary::Class::kPair);
    if (!settings_.flag("refine.past")) {
      vocabulary.withdraw(Vocabulary::Class::kChange);
      vocabulary.withdraw(Vocabulary::Class::kPiece);
    }
    return vocabulary;
  }

  /// What a task reveals lies between what it always shows and any distractors.
  [[nodiscard]] std::vector<bool> offered() const {
    std::vector<bool> flags(playground_.width(), true);
    if (settings_.flag("refine.hidden") || !has_hidden_features(task_)) return flags;
    Settings plain = settings_;
    plain.set("task.reveal", false);
    const std::size_t shown = task_.make(plain, 1)->spaces().observation_width();
    std::fill(flags.begin() + static_cast<std::ptrdiff_t>(shown),
              flags.end() - static_cast<std::ptrdiff_t>(distractor_count(task_, settings_)), false);
    return flags;
  }

  [[nodiscard]] Limits limits_of(const Vocabulary& vocabulary) const {
    Limits limits{parse_frame(config_.start, vocabulary)};
    const std::size_t fewest = limits.frame.leaves();
    if (config_.max_rules > 0 && config_.max_rules < fewest) {
      fail(
          "refine.start, \"{}\", makes {} rules, and at most {} are allowed. Allow more, or set "
          "refine.start=\"\".",
          config_.start, fewest, config_.max_rules);
    }
    limits.max_leaves = fewest + config_.max_splits;
    if (config_.max_rules > 0) limits.max_leaves = std::min(limits.max_leaves, config_.max_rules);
    return limits;
  }

  /// The final episodes play the rule as it is saved, and not the search's tree.
  void write_down(const Tree& tree, const Vocabulary& vocabulary, Result& result) {
    const Lexicon lexicon(tree, vocabulary);
    result.features = lexicon.features();
    result.set_rule(rule_of(tree, vocabulary), vocabulary.feature_count());
    std::map<const Tree*, std::size_t> numbers;
    for (const Path& path : paths_of(tree)) {
      const Tree& node = node_at(tree, path);
      if (!node.is_leaf()) continue;
      numbers[&node] = result.rules.size();
      result.rules.push_back(
          {lexicon.observation(tree, path), std::vector(result.actions.size(), 0.0)});
      result.rules.back().chances[node.action] = 1;
    }
    RuleActor actor = *result.actor;
    std::set<State> listed;
    const auto choose = [&](Row row, const Teacher::Step& step) {
      Rule& rule = result.rules[numbers[&tree.leaf_for(row)]];
      ++rule.visits;
      if (listed.size() * result.features.size() < kMaxListedLevels) {
        if (const auto [state, fresh] = listed.insert(lexicon.state(row)); fresh)
          rule.states.push_back(*state);
      }
      return actor.act(step);
    };
    std::vector<double> earned;
    double spent = 0;
    const auto wants_more = [&] {
      constexpr std::size_t kFewest = 100;
      if (config_.final_episodes > 0) return earned.size() < config_.final_episodes;
      // Very long episodes must not take many times the steps that the user allowed.
      if (config_.steps > 0 && spent > 1 && earned.size() >= kFewest / 10) return false;
      return earned.size() < kFewest || (spent < 0.1 && !playground_.deterministic());
    };
    while (wants_more()) {
      const auto seed = earned.empty() ? std::optional(random_.next()) : std::nullopt;
      const Episode episode = playground_.play(choose, {.seed = seed, .counted = false});
      earned.push_back(episode.total);
      spent += playground_.cost(static_cast<double>(episode.steps()));
      result.forbidden_episodes += episode.forbidden ? 1 : 0;
      if (observer_) observer_(result.returns);
    }
    for (Rule& rule : result.rules) std::ranges::sort(rule.states);
    const Estimate found = estimate_of(earned);
    result.final_return = found.mean;
    result.final_interval = interval_of(found);
    result.final_episodes = earned.size();
    result.sizes.push_back({*result.tree, found.mean, result.final_interval});
  }

  const Task& task_;
  const Settings& settings_;
  Config config_;
  const Teacher* teacher_;
  const Observer& observer_;
  Random random_;
  Playground playground_;
  /// The features in random play.
  RowSample met_;
};

}  // namespace

Result grow(const Task& task, const Settings& settings, const Teacher* teacher,
            const Designer& designer, const Observer& observer) {
  return Grower(task, settings, teacher, observer).run(designer);
}

}  // namespace peephole::refine::trees
