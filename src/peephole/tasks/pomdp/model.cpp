#include "peephole/tasks/pomdp/model.h"

#include <algorithm>
#include <cmath>
#include <limits>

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

double Model::expected_reward(std::uint32_t action, std::uint32_t state) const {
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

double state_visible_value(const Model& model, std::size_t horizon) {
  const std::size_t states = model.states.size();
  // What is left out after these steps is a billionth of the whole.
  const double steps = model.discount == 1 ? static_cast<double>(horizon)
                                           : 1 + (std::log(1e-9) / std::log(model.discount));
  const double work_for_a_reward = model.rewards.depend_on_the_observation()
                                       ? static_cast<double>(model.observations.size())
                                       : 1;
  double transitions = 0;
  for (const std::uint32_t row : model.transitions.numbers) {
    transitions += static_cast<double>(model.transitions.distinct[row].outcomes.size());
  }
  if (transitions * (steps + (20 * work_for_a_reward)) > 2e10) {
    fail("value iteration on {:.0f} transitions for {:.0f} steps would take too long", transitions,
         steps);
  }

  std::vector<double> immediate;
  for (std::uint32_t action = 0; action < model.actions.size(); ++action) {
    for (std::uint32_t state = 0; state < states; ++state) {
      immediate.push_back(model.expected_reward(action, state));
    }
  }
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
    for (std::size_t row = 0; row < immediate.size(); ++row) {
      const double later = mean_value(model.transitions(row / states, row % states));
      best[row % states] = std::max(best[row % states], immediate[row] + (model.discount * later));
    }
    values = std::move(best);
  }
  return mean_value(model.start);
}

}  // namespace peephole::pomdp
