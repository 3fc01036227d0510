#include "peephole/refine/trees/state_counts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kMaxMoves = 60'000;
constexpr std::size_t kMaxStateValues = 2'000'000;
constexpr std::size_t kMaxHorizon = 1000;
/// Imagined visits that earn the hope. They keep a noisy task's seldom tried actions in play.
constexpr double kPseudoCount = 0.3;
constexpr StateCounts::Folds kAllFolds{1, 1, 1, 1, 1, 1, 1, 1, 1};

double weighted(const StateCounts::Folds& values, const StateCounts::Folds& weights) {
  return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
}

}  // namespace

StateCounts::StateCounts(const Vocabulary& vocabulary, const Playground& playground)
    : features_(vocabulary.discrete()),
      actions_(vocabulary.action_count()),
      width_(playground.width()),
      discount_(playground.env().discount()),
      key_(features_.size()) {}

bool StateCounts::explore(Playground& playground, double gamma, double until, Random& random) {
  std::size_t steps = 0;
  std::size_t next_plan = 0;
  std::size_t quiet = 0;
  for (std::size_t played = 0; playground.has_time(until); ++played) {
    const std::size_t fold = played % 3 < 2 ? 0 : 1 + (played / 3 % (kFolds - 1));
    std::size_t move = 0;
    const auto choose = [&](Row row, const Teacher::Step& step) {
      const std::uint32_t state = number(row, step.mask);
      if (step.start) ++starts_[state];
      if (!step.start) add(move, step.reward, state, fold);
      if (++steps >= next_plan && (noisy_ || quiet == 0 || untried_ > 0)) {
        plan(gamma);
        next_plan = steps + 1 + (moves_.size() / 40) + (steps / 200);
      }
      const std::uint32_t action = hopeful_action(state, step.mask);
      move = (state * actions_) + action;
      if (moves_[move].count == 0) quiet = 0;
      return action;
    };
    const Episode episode = playground.play(
        choose, {.seed = played == 0 ? std::optional(random.next()) : std::nullopt});
    const Row last = episode.terminated ? Row() : episode.row(episode.steps());
    add(move, episode.rewards.back(), last.empty() ? std::nullopt : std::optional(number(last, {})),
        fold);
    if (!episode.terminated) horizon_ = std::max(horizon_, episode.steps());
    longest_ = std::max(longest_, episode.steps());
    shortest_ = std::min(shortest_, episode.steps());
    worst_return_ = std::min(worst_return_, episode.total);
    if (moves_.size() > kMaxMoves || rows_.size() > kMaxStateValues) return false;
    if (++quiet > (8 * starts_.size()) - 5 && untried_ == 0 && !noisy_) break;
  }
  return !starts_.empty();
}

std::uint32_t StateCounts::number(Row row, std::span<const std::uint8_t> mask) {
  std::ranges::transform(features_, key_.begin(), [&](std::size_t own) { return row[own]; });
  const auto [found, fresh] = numbers_.try_emplace(key_, numbers_.size());
  if (fresh) {
    rows_.insert(rows_.end(), row.begin(), row.end());
    moves_.resize(moves_.size() + actions_);
    untried_ += actions_;
  }
  for (std::size_t action = 0; action < mask.size(); ++action) {
    Tried& own = moves_[(found->second * actions_) + action];
    if (mask[action] != 0 || own.count > 0 || own.forbidden) continue;
    own.forbidden = true;
    --untried_;
  }
  return found->second;
}

void StateCounts::add(std::size_t move, float reward, std::optional<std::uint32_t> next,
                      std::size_t fold) {
  Tried& own = moves_[move];
  const auto known =
      next ? std::ranges::find(own.next, *next, &decltype(own.next)::value_type::first)
           : own.next.end();
  const bool as_before = next ? known != own.next.end() : own.next.empty();
  noisy_ = noisy_ || (own.count > 0 && (reward != own.first_reward || !as_before));
  if (own.count == 0) {
    own.first_reward = reward;
    if (!std::exchange(own.forbidden, false)) --untried_;
  }
  if (next) ++(as_before ? *known : own.next.emplace_back(*next, Folds{})).second[fold];
  ++own.count;
  ++own.counts[fold];
  own.rewards[fold] += reward;
  largest_reward_ = std::max<double>(largest_reward_, std::abs(reward));
}

Dynamics StateCounts::dynamics(const Folds& weights) const {
  // Rules that go round in circles last longer than any episode that ended by itself.
  Dynamics model{.actions = actions_,
                 .horizon = std::min(horizon_ > 0 ? horizon_ : (2 * longest_) + 20, kMaxHorizon),
                 .discount = discount_};
  // Where every episode is as long as the others, it is the clock that ends them and not an action.
  const bool timed = shortest_ == longest_ && horizon_ == 0 && noisy_;
  if (timed) model.horizon = std::min(longest_, kMaxHorizon);
  model.moves.reserve(moves_.size());
  for (const Tried& own : moves_) {
    const Folds& used = weighted(own.counts, weights) > 0 ? weights : kAllFolds;
    const double count = weighted(own.counts, used);
    const auto first = static_cast<std::uint32_t>(model.links.size());
    double went_on = 0;
    for (const auto& next : own.next) went_on += weighted(next.second, used);
    for (const auto& [state, counts] : own.next) {
      if (const double seen = weighted(counts, used); seen > 0)
        model.links.push_back({state, static_cast<float>(seen / (timed ? went_on : count))});
    }
    const double loss = worst_return_ - (own.forbidden ? largest_reward_ : 0);
    model.moves.push_back({count > 0 ? weighted(own.rewards, used) / count : loss, first,
                           static_cast<std::uint32_t>(model.links.size())});
  }
  double episodes = 0;
  for (const auto& entry : starts_) episodes += entry.second;
  for (const auto& [state, count] : starts_)
    model.starts.push_back({state, static_cast<float>(count / episodes)});
  return model;
}

void StateCounts::plan(double gamma) {
  constexpr std::size_t kSweeps = 30;
  // While every reward has been 0, there must still be something to hope for.
  hope_ = (largest_reward_ > 0 ? largest_reward_ : 1) / (1 - gamma);
  Dynamics model = dynamics(kAllFolds);
  counts_at_plan_.resize(moves_.size());
  for (std::size_t place = 0; place < moves_.size(); ++place) {
    const double count = counts_at_plan_[place] = moves_[place].count;
    if (moves_[place].forbidden) continue;
    const double real = count == 0 ? 0 : count / (count + (noisy_ ? kPseudoCount : 0));
    Dynamics::Move& move = model.moves[place];
    move.reward = (real * move.reward) + ((1 - real) * hope_);
    for (std::uint32_t link = move.first; link < move.end; ++link)
      model.links[link].probability *= static_cast<float>(real);
  }
  action_values_ = model.action_values(gamma, values_, untried_ > 0 || noisy_ ? kSweeps : 2000);
}

std::uint32_t StateCounts::hopeful_action(std::uint32_t state,
                                          std::span<const std::uint8_t> mask) const {
  std::pair best(-HUGE_VAL, std::uint32_t{0});
  for (std::uint32_t action = 0; action < actions_; ++action) {
    if (!mask.empty() && mask[action] == 0) continue;
    const std::size_t move = (state * actions_) + action;
    const double count = moves_[move].count;
    if (count == 0) return action;
    // The plan's hope for an action fades with the visits since.
    const double then = move < counts_at_plan_.size() ? counts_at_plan_[move] : 0;
    const double faded = (noisy_ ? kPseudoCount : 0) * ((1 / (then + 1)) - (1 / (count + 1)));
    best = std::max(best, {then > 0 ? action_values_[state][action] - (hope_ * faded)
                                    : hope_ * kPseudoCount / count,
                           action});
  }
  return best.second;
}

}  // namespace peephole::refine::trees
