#include "peephole/tasks/pomdp/model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "peephole/core/error.h"

namespace peephole::pomdp {

std::uint32_t Probabilities::draw(Random& random) const {
  return outcomes[std::ranges::upper_bound(cumulative, random.uniform()) - cumulative.begin()];
}

void Rewards::set(const Key& key, double reward) {
  unsigned pattern = 0;
  for (unsigned place = 0; place < key.size(); ++place) {
    if (key[place] == kEvery) pattern |= 1U << place;
  }
  if (std::ranges::count(patterns_, pattern) == 0) patterns_.push_back(pattern);
  entries_[key] = {reward, ++count_};
}

double Rewards::operator()(const Key& key) const {
  Entry latest{0, 0};
  for (const unsigned pattern : patterns_) {
    Key written = key;
    for (unsigned place = 0; place < key.size(); ++place) {
      if (((pattern >> place) & 1U) != 0) written[place] = kEvery;
    }
    const auto found = entries_.find(written);
    if (found != entries_.end() && found->second.order > latest.order) latest = found->second;
  }
  return latest.reward;
}

bool Rewards::depend_on_the_observation() const {
  return std::ranges::any_of(patterns_, [](unsigned pattern) { return (pattern & 8U) == 0; });
}

bool Rewards::depend_on_the_outcome() const {
  return std::ranges::any_of(patterns_, [](unsigned pattern) { return (pattern & 12U) != 12U; });
}

std::vector<bool> Rewards::single_out(std::size_t states) const {
  std::vector<bool> named(states);
  for (const auto& [key, entry] : entries_) {
    if (key[1] != kEvery) named[key[1]] = true;
  }
  return named;
}

double Model::expected_reward(std::uint32_t action, std::uint32_t state) const {
  if (!rewards.depend_on_the_outcome()) return rewards({action, state, 0, 0});
  const Probabilities& moves = transitions(action, state);
  const Probabilities any_sight{{0}, {1}};
  double mean = 0;
  for (std::size_t move = 0; move < moves.outcomes.size(); ++move) {
    const std::uint32_t next = moves.outcomes[move];
    const Probabilities& seen =
        rewards.depend_on_the_observation() ? sights(action, next) : any_sight;
    for (std::size_t sight = 0; sight < seen.outcomes.size(); ++sight) {
      mean += moves.chance(move) * seen.chance(sight) *
              rewards({action, state, next, seen.outcomes[sight]});
    }
  }
  return mean;
}

namespace {

/// For each action and state, the first with the same action, transitions and rewards.
std::vector<std::size_t> first_alike(const Model& model) {
  const std::size_t states = model.states.size();
  const std::vector<bool> singled_out = model.rewards.single_out(states);
  std::map<std::pair<std::size_t, std::uint32_t>, std::size_t> firsts;
  std::vector<std::size_t> alike(model.transitions.numbers.size());
  for (std::size_t row = 0; row < alike.size(); ++row) {
    const std::pair key(row / states, model.transitions.numbers[row]);
    alike[row] = singled_out[row % states] ? row : firsts.try_emplace(key, row).first->second;
  }
  return alike;
}

void require_quick_iteration(const Model& model, const std::vector<std::size_t>& alike,
                             double steps) {
  const std::vector<Probabilities>& distinct = model.transitions.distinct;
  auto transitions = static_cast<double>(alike.size());
  for (const Probabilities& row : distinct) transitions += static_cast<double>(row.outcomes.size());
  double rewards = 0;
  for (std::size_t row = 0; row < alike.size() && model.rewards.depend_on_the_outcome(); ++row) {
    if (alike[row] == row)
      rewards += static_cast<double>(distinct[model.transitions.numbers[row]].outcomes.size());
  }
  if (model.rewards.depend_on_the_observation())
    rewards *= static_cast<double>(model.observations.size());
  // Looking up a reward costs about as much as 20 transitions.
  if ((transitions * steps) + (20 * rewards) > 2e10) {
    fail("value iteration on {:.0f} transitions for {:.0f} steps would take too long",
         std::max(transitions, rewards), steps);
  }
}

}  // namespace

double state_visible_value(const Model& model, std::size_t horizon) {
  const std::size_t states = model.states.size();
  // What is left out after these steps is a billionth of the whole.
  const double steps = model.discount == 1 ? static_cast<double>(horizon)
                                           : 1 + (std::log(1e-9) / std::log(model.discount));
  const std::vector<std::size_t> alike = first_alike(model);
  require_quick_iteration(model, alike, steps);

  std::vector<double> immediate(alike.size());
  for (std::size_t row = 0; row < alike.size(); ++row) {
    immediate[row] = alike[row] < row
                         ? immediate[alike[row]]
                         : model.expected_reward(static_cast<std::uint32_t>(row / states),
                                                 static_cast<std::uint32_t>(row % states));
  }
  // Rows that share their transitions share the value of what follows.
  std::vector<double> later(model.transitions.distinct.size());
  std::vector<double> values(states);
  const auto mean_value = [&](const Probabilities& probabilities) {
    double mean = 0;
    for (std::size_t place = 0; place < probabilities.outcomes.size(); ++place) {
      mean += probabilities.chance(place) * values[probabilities.outcomes[place]];
    }
    return mean;
  };
  for (auto left = static_cast<std::size_t>(steps); left > 0; --left) {
    std::vector<double> best(states, -std::numeric_limits<double>::infinity());
    std::ranges::transform(model.transitions.distinct, later.begin(), mean_value);
    for (std::size_t row = 0; row < immediate.size();) {
      for (double& value : best) {
        value = std::max(value,
                         immediate[row] + (model.discount * later[model.transitions.numbers[row]]));
        ++row;
      }
    }
    values = std::move(best);
  }
  return mean_value(model.start);
}

}  // namespace peephole::pomdp
