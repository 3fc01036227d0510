#include "peephole/refine/trees/dossier.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"
#include "peephole/refine/trees/parsing.h"

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kMaxShownEpisodes = 1000;
constexpr std::size_t kMaxShownValues = 2'000'000;
constexpr std::size_t kMaxSeedsForGains = 2000;
/// Of all the example states' features together.
constexpr std::size_t kMaxExampleLevels = 20'000;

Path under(Path path, std::size_t side) {
  path.push_back(static_cast<std::uint32_t>(side));
  return path;
}

Tree with(Tree tree, const Path& path, Tree node) {
  node_at(tree, path) = std::move(node);
  return tree;
}

}  // namespace

Dossier::Dossier(Tree tree, Playground& playground, const Vocabulary& vocabulary,
                 const Search& search, std::span<const std::string> actions, double until,
                 Random& random)
    : tree_(std::move(tree)),
      playground_(&playground),
      vocabulary_(&vocabulary),
      search_(&search),
      actions_(actions),
      lexicon_(tree_, vocabulary) {
  const double shown = playground.spent() + ((until - playground.spent()) / 3);
  std::size_t values = 0;
  do {
    seeds_.push_back(random.next());
    const bool counted = playground.has_time(HUGE_VAL);
    episodes_.push_back(playground.play(tree_, {.seed = seeds_.back(), .counted = counted}));
    values += episodes_.back().values.size();
  } while (playground.has_time(shown) && !playground.deterministic() &&
           episodes_.size() < kMaxShownEpisodes && values < kMaxShownValues);

  std::vector<Path> splits = paths_of(tree_);
  std::erase_if(splits, [&](const Path& path) {
    return node_at(tree_, path).is_leaf() || node_at(tree_, path).fixed > 0;
  });
  std::vector<Tree> trees{tree_};
  for (const Path& path : splits) trees.push_back(with(tree_, path, leaf_in_place_of(path)));
  Trial trial(playground, std::move(trees));
  for (bool more = true; more && !trial.settled() && trial.seeds() < kMaxSeedsForGains;) {
    trial_seeds_.push_back(random.next());
    more = trial.play(trial_seeds_.back(), trial.seeds() == 0 ? HUGE_VAL : until);
  }
  for (std::size_t place = 0; place < splits.size(); ++place) {
    const Estimate lead = search.referee().lead(trial, place + 1);
    gains_[splits[place]] = {0 - lead.mean, lead.error};
  }
}

template <typename Visit>
void Dossier::each_visit(const Path& path, const Visit& visit) const {
  for (std::size_t number = 0; number < episodes_.size(); ++number) {
    for (std::size_t step = 0; step < episodes_[number].steps(); ++step) {
      if (reaches(tree_, path, episodes_[number].row(step))) visit(number, step);
    }
  }
}

Tree Dossier::leaf_in_place_of(const Path& path) const {
  std::vector<double> taken(actions_.size());
  each_visit(path, [&](std::size_t number, std::size_t step) {
    ++taken[episodes_[number].actions[step]];
  });
  const Tree* leaf = &node_at(tree_, path);
  while (!leaf->is_leaf()) leaf = leaf->sides.data();
  taken[leaf->action] += 0.5;
  return {static_cast<std::uint32_t>(std::ranges::max_element(taken) - taken.begin())};
}

std::string Dossier::usual_action(const Path& path) const {
  return (node_at(tree_, path).is_leaf() ? "" : "mostly ") +
         actions_[leaf_in_place_of(path).action];
}

std::vector<Moment> Dossier::moments(const Path& path) const {
  constexpr std::size_t kEach = 3;
  constexpr std::size_t kLeadUp = 3;
  std::vector<std::pair<std::size_t, std::size_t>> visits;
  each_visit(path,
             [&](std::size_t number, std::size_t step) { visits.emplace_back(number, step); });
  std::vector<Moment> found(std::min(kEach, visits.size()));
  for (std::size_t place = 0; place < found.size(); ++place) {
    const auto [number, last] = visits[((2 * place) + 1) * visits.size() / (2 * found.size())];
    const Episode& episode = episodes_[number];
    found[place] = {.episode = number + 1, .step = last + 1};
    for (std::size_t step = last - std::min(kLeadUp, last); step <= last; ++step) {
      found[place].steps.push_back({lexicon_.state(episode.row(step)),
                                    actions_[episode.actions[step]], episode.rewards[step]});
    }
    if (!playground_->repeatable() || playground_->env().picture(0).pixels.empty()) continue;
    const auto replay = [&, wanted = last, step = std::size_t{0}](
                            Row row, const Teacher::Step& /*own*/) mutable {
      if (step++ == wanted) found[place].picture = playground_->env().picture(0);
      return tree_.act(row);
    };
    playground_->play(replay, {.seed = seeds_[number], .patience = last + 1, .counted = false});
  }
  return found;
}

Proposal Dossier::proposal(const Path& path, const Tree& frame) const {
  const Cut& cut = node_at(tree_, path).cut;
  const auto text_of = [&](const Path& own) {
    return lexicon_.observation(tree_, own).text(lexicon_.features());
  };
  Proposal asked{.episode = playground_->returns().size(),
                 .observation = text_of(path),
                 .gain = gain(path).mean,
                 .actions = {usual_action(under(path, 0)), usual_action(under(path, 1))},
                 .features = lexicon_.features(),
                 .suggestions = {lexicon_.question(cut)},
                 .moments = {moments(under(path, 0)), moments(under(path, 1))},
                 .measured = true,
                 .gain_error = gain(path).error};
  std::map<State, std::array<double, 2>> visits;
  std::array<std::size_t, 2> states{};
  each_visit(path, [&](std::size_t number, std::size_t step) {
    const Row row = episodes_[number].row(step);
    const std::size_t side = cut(row) ? 1 : 0;
    State state = lexicon_.state(row);
    if (!visits.contains(state) && states[side]++ * state.size() > kMaxExampleLevels) return;
    ++visits[std::move(state)][side];
  });
  for (const auto& [state, own] : visits) asked.examples.push_back({state, own});
  for (const Path& own : paths_of(frame)) {
    if (node_at(frame, own).is_leaf()) asked.rules.push_back({text_of(own), usual_action(own)});
  }
  return asked;
}

Crossing Dossier::crossing(const Path& path, std::span<const Cut> cuts) const {
  Crossing visits{};
  const Cut& own = node_at(tree_, path).cut;
  const auto count = [&](Row row) {
    const bool answer = std::ranges::all_of(cuts, [&](const Cut& cut) { return cut(row); });
    ++visits[answer ? 1 : 0][own(row) ? 1 : 0];
  };
  each_visit(path,
             [&](std::size_t number, std::size_t step) { count(episodes_[number].row(step)); });
  return visits;
}

Tree Dossier::recut(const Path& path, std::span<const Cut> cuts, std::uint32_t& last_fixed) const {
  const Crossing visits = crossing(path, cuts);
  const bool swapped = visits[0][1] + visits[1][0] > visits[0][0] + visits[1][1];
  const Tree& node = node_at(tree_, path);
  return fixed_split(cuts, node.sides[swapped ? 1 : 0], node.sides[swapped ? 0 : 1], last_fixed);
}

Preview Dossier::preview(const Path& path, std::span<const Cut> cuts) const {
  const Crossing visits = crossing(path, cuts);
  Preview found{.gain = gain(path).mean,
                .actions = {usual_action(under(path, 0)), usual_action(under(path, 1))},
                .visits = {visits[0][0] + visits[0][1], visits[1][0] + visits[1][1]}};
  found.gain_error = gain(path).error;
  if (cuts.size() > 1 || cuts[0] != node_at(tree_, path).cut) {
    if (std::ranges::min(found.visits) == 0) {
      fail("\"{}\" is {} true in this observation, so it would divide nothing",
           statements_of(cuts, *vocabulary_)[1], found.visits[0] == 0 ? "always" : "never");
    }
    if (visits[0][1] + visits[1][0] > visits[0][0] + visits[1][1])
      std::swap(found.actions[0], found.actions[1]);
    std::uint32_t unused = 0;
    Trial trial(
        *playground_,
        {with(tree_, path, recut(path, cuts, unused)), with(tree_, path, leaf_in_place_of(path))},
        /*counted=*/false);
    for (const std::uint64_t seed : trial_seeds_) trial.play(seed, HUGE_VAL);
    const Estimate lead = search_->referee().lead(trial, 1);
    found.gain = 0 - lead.mean;
    found.gain_error = lead.error;
  }
  found.plain_gain = found.gain;
  return found;
}

}  // namespace peephole::refine::trees
