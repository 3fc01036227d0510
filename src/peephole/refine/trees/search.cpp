#include "peephole/refine/trees/search.h"

#include <algorithm>
#include <cmath>

#include "peephole/refine/trees/critic.h"
#include "peephole/refine/trees/edits.h"
#include "peephole/refine/trees/screening.h"

namespace peephole::refine::trees {
namespace {

/// Growing is divided into this many rounds, and stops after so many in a row have failed.
constexpr double kRounds = 10;
constexpr std::size_t kPatience = 8;
/// A round in a deterministic task is short whatever its share, so more may fail.
constexpr std::size_t kPatienceWithoutNoise = 12;
/// The best of a race, unless they are shown to be no good, enter the next.
constexpr std::size_t kReserves = 3;
constexpr double kMaxEdits = 120;
constexpr std::size_t kMaxSizesMeasured = 9;
/// The standard errors by which one of those must lead to become the incumbent at once.
constexpr double kBestOfSeveral = 2.3;
/// On fewer episodes, a size's return and its interval would mislead.
constexpr std::size_t kFewestToShow = 10;
/// The share of the whole budget by which a split's last test may run over.
constexpr double kOvertime = 0.1;
/// Short episodes would otherwise be played for longer than any decision needs.
constexpr std::size_t kMaxSurveyed = 500;
constexpr std::size_t kMaxSeedsForSizes = 20'000;

}  // namespace

Search::Search(Playground& playground, const Vocabulary& vocabulary, const Limits& limits,
               const Config& config, const Teacher* teacher, Random& random)
    : playground_(playground),
      vocabulary_(vocabulary),
      limits_(limits),
      config_(config),
      random_(random),
      referee_(playground, vocabulary, model_, config.price, random),
      visited_(playground.width()) {
  if (teacher != nullptr) imitation_.emplace(*teacher, vocabulary);
}

Tree Search::improve(Tree tree, double until) {
  incumbent_ = std::move(tree);
  reserves_.clear();
  std::erase_if(by_size_, [&](const auto& entry) { return !limits_.allow(entry.second); });
  if (!blind_return_) {
    try_single_actions(after(0.02, until));
    tabulate(until);
  }
  const bool taken_from_model = model_ && consult_the_model(after(0.1, until));
  const double grown = after(model_ ? 0.5 : 0.75, until);
  using enum Vocabulary::Class;
  if (!imitation_ && !(model_ && vocabulary_.all_discrete())) {
    for (const auto wanted : {kValue, kPair, kChange}) try_stumps(wanted, grown);
  }
  const bool solved = model_ && model_->exact() && taken_from_model;
  if (!solved) {
    // Where the present says nothing, one piece of the past often says all.
    if (incumbent_.leaves() == limits_.frame.leaves()) try_stumps(kPiece, until);
    grow(grown);
    for (int round = 0; round < 2 && shorten(after(0.3, until)); ++round) {
    }
  }
  if (measure_sizes(after(0.35, until), true)) measure_sizes(after(0.35, until), false);
  return merge_back(incumbent_, until);
}

double Search::after(double share, double until) const {
  return playground_.spent() + (share * (until - playground_.spent()));
}

void Search::try_single_actions(double until) {
  std::vector<Tree> trees(vocabulary_.action_count());
  for (std::uint32_t action = 0; action < trees.size(); ++action)
    trees[action] = filled(limits_.frame, {action});
  Trial trial(playground_, trees);
  const double latest = after(5, until);
  while (trial.seeds() < kMaxSurveyed && trial.play(random_.next(), latest) &&
         playground_.has_time(until) && !trial.settled()) {
  }
  blind_return_ = trial.mean_return(0).mean;
  for (std::size_t action = 1; action < trees.size(); ++action) {
    if (trial.seeds(action) == 0 || trial.mean_return(action).mean <= *blind_return_) continue;
    blind_return_ = trial.mean_return(action).mean;
    incumbent_ = trees[action];
  }
  by_size_[incumbent_.leaves()] = incumbent_;
}

void Search::tabulate(double until) {
  // Beside real features, a flag or two are seldom the state.
  constexpr double kFewestStates = 8;
  double states = 1;
  for (const std::size_t feature : vocabulary_.discrete())
    states *= static_cast<double>(std::min<std::size_t>(vocabulary_.distinct(feature), 100));
  if (vocabulary_.discrete().empty() || (!vocabulary_.all_discrete() && states < kFewestStates))
    return;
  StateCounts counts(vocabulary_, playground_);
  const double end = after(vocabulary_.all_discrete() ? 0.55 : 0.3, until);
  if (counts.explore(playground_, config_.gamma, end, random_))
    model_.emplace(std::move(counts), vocabulary_, config_.gamma);
}

bool Search::consult_the_model(double until) {
  const BySize found = model_->search(limits_, config_.price, random_);
  if (found.empty()) return false;
  const Tree& shortest = found.begin()->second;
  referee_.set_worth(model_->lead(found.rbegin()->second, shortest)->mean);
  const auto priced = [&](const auto& entry) {
    return model_->lead(entry.second, shortest)->mean - referee_.handicap(entry.second, shortest);
  };
  const Tree& best = std::ranges::max_element(found, {}, priced)->second;
  const Tree& chosen =
      std::ranges::find_if(found, [&](const auto& entry) {
        return !model_->lead(entry.second, best)
                    ->below(referee_.handicap(entry.second, best), Referee::kSignificant);
      })->second;
  for (const auto& [size, tree] : found) {
    by_size_[size] = tree;
  }
  if (chosen != incumbent_ && referee_.wins(chosen, incumbent_, after(0.5, until), until) == true)
    incumbent_ = chosen;
  return chosen == incumbent_;
}

void Search::try_stumps(Vocabulary::Class wanted, double until) {
  survey(after(0.02, until));
  std::vector<Column> columns = vocabulary_.columns();
  std::erase_if(columns, [&](Column own) { return vocabulary_.class_of(own) != wanted; });
  if (visited_.rows().empty()) return;
  std::vector<Tree> trees = stumps(columns, visited_.rows(), vocabulary_, limits_, random_);
  const double each = playground_.cost(2 * mean_length_);
  const double affordable = std::max(after(0.3, until) - playground_.spent(), 0.0) / each;
  if (static_cast<double>(trees.size()) > affordable) {
    random_.shuffle(std::span(trees));
    trees.resize(static_cast<std::size_t>(affordable));
  }
  const double needed = playground_.spent() + (4 * each * static_cast<double>(trees.size()));
  const double end = std::min(std::max(needed, after(0.04, until)), after(0.45, until));
  race(std::move(trees), end, std::max(end, after(0.5, until)));
}

void Search::grow(double until) {
  enum Source : std::uint8_t { kTeacher, kCritic, kEdits };
  const std::vector<Source> turns =
      imitation_ ? std::vector{kTeacher, kTeacher, kTeacher, kEdits, kTeacher, kCritic}
      : model_   ? std::vector{kCritic, kEdits}
                 : std::vector{kEdits, kCritic, kEdits, kEdits};
  const double round = (until - playground_.spent()) / kRounds;
  std::size_t turn = 0;
  for (std::size_t failures = 0;
       failures < (playground_.deterministic() ? kPatienceWithoutNoise : kPatience);) {
    const double least = std::max(round, playground_.cost(mean_length_) * 12);
    if (!playground_.has_time(until - (least / 2))) return;
    const double end = std::min(playground_.spent() + least, until);
    const Source source = turns[turn % turns.size()];
    survey(after(source == kEdits ? 0.1 : 0.03, end));
    std::vector<Tree> challengers;
    if (source == kTeacher) {
      challengers = imitation_->fits(incumbent_, playground_, limits_, after(0.3, end), random_);
      for (const Tree& tree : challengers) by_size_[tree.leaves()] = tree;
    } else if (source == kCritic) {
      challengers = fits_to_advantages(incumbent_, playground_, vocabulary_, limits_, config_.gamma,
                                       after(0.4, end), random_);
    } else {
      challengers = edits(end);
    }
    const bool won = race(std::move(challengers), end, std::min(end + least, until));
    failures = won ? 0 : failures + 1;
    if (!won) ++turn;
  }
}

bool Search::shorten(double until) {
  // Single merges serve a small tree.
  constexpr std::size_t kFewSplits = 4;
  if (incumbent_.leaves() <= limits_.frame.leaves() + kFewSplits) return false;
  survey(after(0.1, until));
  reserves_.clear();
  return !visited_.rows().empty() &&
         race(shorter_copies(incumbent_, visited_.rows(), vocabulary_, limits_, random_), until,
              until + (kOvertime / 2));
}

void Search::survey(double until) {
  if (!playground_.has_time(HUGE_VAL)) return;
  visited_ = RowSample(playground_.width());
  if (returns_.size() > kMaxSurveyed) returns_.clear();
  double count = 0;
  double steps = 0;
  double total = 0;
  do {
    const std::uint64_t seed = random_.next();
    const Episode episode = playground_.play(incumbent_, {.seed = seed});
    visited_.add(episode, random_);
    returns_[seed] = episode.total;
    steps += static_cast<double>(episode.steps());
    total += episode.total;
  } while (++count < kMaxSurveyed && playground_.has_time(until) && !playground_.deterministic());
  mean_length_ = steps / count;
  on_survey(mean_length_);
  referee_.set_worth((total / count) - blind_return_.value_or(0));
}

std::vector<Tree> Search::edits(double until) {
  const double episodes = (until - playground_.spent()) / playground_.cost(mean_length_);
  const double wanted =
      std::clamp(episodes / (playground_.deterministic() ? 1.2 : 3), 2.0, kMaxEdits);
  std::vector<Tree> trees;
  if (visited_.rows().empty()) return trees;
  for (int tries = 0; tries < 10 * wanted && static_cast<double>(trees.size()) < wanted; ++tries) {
    const bool plain = reserves_.empty() || random_.chance(0.7);
    Tree tree = edited(plain ? incumbent_ : reserves_[random_.below(reserves_.size())],
                       visited_.rows(), vocabulary_.columns(), vocabulary_, random_);
    if (tree != incumbent_ && limits_.allow(tree)) trees.push_back(std::move(tree));
  }
  return trees;
}

bool Search::race(std::vector<Tree> challengers, double until, double latest) {
  std::vector<Tree> trees{incumbent_};
  Screening screening{.handicaps = {0}};
  const auto enter = [&](std::span<Tree> entrants) {
    for (Tree& tree : entrants) {
      if (!limits_.allow(tree) || std::ranges::count(trees, tree) > 0) continue;
      screening.handicaps.push_back(referee_.handicap(tree, incumbent_));
      trees.push_back(std::move(tree));
    }
  };
  enter(reserves_);
  screening.byes = trees.size() - 1;
  enter(challengers);
  reserves_.clear();
  if (trees.size() == 1) return false;
  if (playground_.repeatable()) screening.hard_seeds = hard_seeds(returns_, random_);
  Trial trial(playground_, std::move(trees));
  const std::vector<std::size_t> order = screen(
      trial, screening, playground_, after(playground_.deterministic() ? 1 : 0.75, until), random_);
  for (const auto& [seed, earned] : trial.returns()) returns_[seed] = earned;
  const Tree& best = trial.tree(order[0]);
  const bool hopeful =
      trial.seeds() == 0 || trial.lead(order[0]).mean > screening.handicaps[order[0]];
  const std::optional<bool> won = hopeful ? referee_.wins(best, incumbent_, until, latest) : false;
  for (std::size_t place = won ? 1 : 0; place < std::min(order.size(), kReserves); ++place) {
    if (!playground_.deterministic() &&
        trial.lead(order[place]).mean > screening.handicaps[order[place]])
      reserves_.push_back(trial.tree(order[place]));
  }
  by_size_.try_emplace(best.leaves(), best);
  if (won == true) incumbent_ = best;
  by_size_[incumbent_.leaves()] = incumbent_;
  return won == true;
}

bool Search::measure_sizes(double until, bool may_promote) {
  by_size_.erase(incumbent_.leaves());
  // The sizes that lie closest to a neighbour go first.
  while (by_size_.size() > kMaxSizesMeasured) {
    std::pair closest(HUGE_VAL, std::size_t{0});
    for (auto entry = std::next(by_size_.begin()); std::next(entry) != by_size_.end(); ++entry) {
      const double span = static_cast<double>(std::next(entry)->first) /
                          static_cast<double>(std::prev(entry)->first);
      closest = std::min(closest, {span, entry->first});
    }
    by_size_.erase(closest.second);
  }
  std::vector<Tree> trees{incumbent_};
  for (const auto& entry : by_size_) trees.push_back(entry.second);
  Trial trial(playground_, trees);
  const auto bar = [&](std::size_t tree) { return referee_.handicap(trees[tree], trees[0]); };
  for (std::size_t look = 16; !trial.settled() && trial.seeds() < kMaxSeedsForSizes &&
                              !trial.running().empty() && trial.play(random_.next(), until);) {
    if (trial.seeds() < look) continue;
    look += look / 2;
    for (const std::size_t tree : std::vector(trial.running())) {
      if (trial.lead(tree).below(bar(tree), 2 * Referee::kDecisive)) trial.drop(tree);
    }
  }
  sizes_.clear();
  shorter_.reset();
  beaten_.clear();
  std::pair best(0.0, std::size_t{0});
  for (std::size_t tree = 0; tree < trees.size() && trial.seeds(tree) > 0; ++tree) {
    if (trial.seeds(tree) >= kFewestToShow || trial.settled())
      sizes_.push_back({trees[tree], trial.mean_return(tree)});
    const Estimate lead = referee_.lead(trial, tree);
    if (lead.below(bar(tree), Referee::kSignificant)) beaten_.push_back(trees[tree]);
    const double doubt = std::isfinite(lead.error) ? lead.error : 0;
    if (tree > 0) best = std::max(best, {lead.mean - bar(tree) - doubt, tree});
    if (!shorter_ && bar(tree) < 0 && !lead.below(bar(tree), 1)) shorter_ = trees[tree];
  }
  by_size_[incumbent_.leaves()] = incumbent_;
  if (!may_promote || best.second == 0) return false;
  const bool promoted =
      referee_.lead(trial, best.second).above(bar(best.second), kBestOfSeveral) ||
      referee_.wins(trees[best.second], incumbent_, until, until + kOvertime) == true;
  if (promoted) incumbent_ = trees[best.second];
  return promoted;
}

Tree Search::merge_back(Tree tree, double until) {
  const double pass = (until - playground_.spent()) / 2.5;
  while (playground_.has_time(until - (pass / 2))) {
    const double end = std::min(playground_.spent() + pass, until);
    std::optional<Tree> rival = std::exchange(shorter_, std::nullopt);
    const bool is_a_merge = !rival;
    if (is_a_merge) {
      std::vector<Tree> trees = merges(tree);
      if (tree == incumbent_)
        std::erase_if(trees, [&](const Tree& own) { return std::ranges::count(beaten_, own) > 0; });
      if (trees.empty()) break;
      trees.insert(trees.begin(), tree);
      Trial trial(playground_, trees);
      Screening screening;
      for (const Tree& own : trees) {
        // A loss too rare for a few episodes to show counts too.
        const std::optional<Estimate> known = model_ ? model_->lead(own, tree) : std::nullopt;
        screening.handicaps.push_back(referee_.handicap(own, tree) - (known ? known->mean : 0));
      }
      rival = trees[screen(trial, screening, playground_, after(0.3, end), random_)[0]];
    }
    const bool needed = referee_.needs_its_length(tree, *rival, end, until + kOvertime);
    if (needed && is_a_merge) break;
    if (!needed) tree = std::move(*rival);
  }
  return tree;
}

}  // namespace peephole::refine::trees
