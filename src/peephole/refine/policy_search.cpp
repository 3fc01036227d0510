#include "peephole/refine/policy_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace peephole::refine {

PolicySearch::PolicySearch(const TabularModel& model, double gamma, Prior prior, double range)
    : states_(model.states()),
      actions_(model.actions()),
      gamma_(gamma),
      tolerance_(1e-6 * range),
      acts_(states_),
      values_(states_) {
  for (std::size_t state = 0; state < states_; ++state) {
    for (std::size_t action = 0; action < actions_; ++action) {
      const TabularModel::Outcomes& outcomes = model.outcomes(state, action);
      double total = outcomes.count + prior.count;
      for (const auto& [next, count] : outcomes.next) total -= next == state ? gamma * count : 0;
      const auto first = static_cast<std::uint32_t>(links_.size());
      for (const auto& [next, count] : outcomes.next) {
        if (next != state) links_.push_back({next, gamma * count / total});
      }
      equations_.push_back({(outcomes.rewards + (prior.count * prior.value)) / total, first,
                            static_cast<std::uint32_t>(links_.size())});
    }
  }
  for (const auto& [state, count] : model.starts().next) {
    starts_.push_back({state, count / model.starts().count});
  }
}

double PolicySearch::backed_up(std::size_t state, std::size_t action,
                               const std::vector<double>& values) const {
  const Equation& equation = equations_[(state * actions_) + action];
  double value = equation.constant;
  for (std::uint32_t link = equation.first; link < equation.end; ++link) {
    value += links_[link].weight * values[links_[link].state];
  }
  return value;
}

void PolicySearch::find_reachable() {
  order_.clear();
  reached_.assign(states_, 0);
  const auto enter = [&](std::uint32_t state) {
    if (std::exchange(reached_[state], 1) == 0) {
      path_.emplace_back(state, equations_[(state * actions_) + acts_[state]].first);
    }
  };
  for (const Link& start : starts_) {
    for (enter(start.state); !path_.empty();) {
      auto& [state, link] = path_.back();
      if (link < equations_[(state * actions_) + acts_[state]].end) {
        enter(links_[link++].state);
      } else {
        order_.push_back(state);
        path_.pop_back();
      }
    }
  }
}

double PolicySearch::solve(std::vector<double>& values, double bar) {
  // No value moves further in all later sweeps than this many times its largest move in the last.
  const double reach = gamma_ / (1 - gamma_);
  while (true) {
    double rise = 0;
    double fall = 0;
    for (const std::uint32_t state : order_) {
      const double value = backed_up(state, acts_[state], values);
      rise = std::max(rise, value - values[state]);
      fall = std::max(fall, values[state] - value);
      values[state] = value;
    }
    double value = 0;
    for (const Link& start : starts_) value += start.weight * values[start.state];
    if (reach * std::max(rise, fall) <= tolerance_) return value;
    if (value + (reach * rise) < bar) return kNoBar;
  }
}

void PolicySearch::complete(std::vector<double>& values) {
  order_.clear();
  for (auto state = static_cast<std::uint32_t>(states_); state-- > 0;) {
    if (reached_[state] == 0) order_.push_back(state);
  }
  solve(values, kNoBar);
}

double PolicySearch::value(std::span<const std::uint32_t> seen, const Choices& choices) {
  for (std::size_t state = 0; state < states_; ++state) acts_[state] = choices[seen[state]];
  find_reachable();
  return solve(values_, kNoBar);
}

double PolicySearch::adjust(std::span<const std::uint32_t> seen, Choices& choices,
                            std::span<const std::uint32_t> free) {
  std::vector<std::vector<std::uint32_t>> members(choices.size());
  for (std::uint32_t state = 0; state < states_; ++state) members[seen[state]].push_back(state);
  const auto assign = [&](std::size_t observation, std::uint32_t action) {
    for (const std::uint32_t state : members[observation]) acts_[state] = action;
  };
  double best = value(seen, choices);
  complete(values_);
  std::vector<std::uint8_t> in_use = reached_;
  std::vector<double> trial;
  // Ends once every observation has been tried since the last change.
  for (std::size_t turn = 0, quiet = 0; quiet < free.size(); ++turn, ++quiet) {
    const std::size_t observation = free[turn % free.size()];
    const auto& own = members[observation];
    const bool used = std::ranges::any_of(own, [&](std::uint32_t state) { return in_use[state]; });
    for (std::uint32_t action = 0; action < actions_; ++action) {
      if (action == choices[observation]) continue;
      double most = 0;
      double total = 0;
      for (const std::uint32_t state : own) {
        const double advantage = backed_up(state, action, values_) - values_[state];
        most = std::max(most, advantage);
        total += advantage;
      }
      // An action that is better in no state cannot help. An observation that is never reached
      // changes no value, but takes its best action so that it may become worth reaching. That is
      // done in the first rounds only, as it need not settle.
      if (most <= 2 * tolerance_ || (!used && (total <= 0 || turn >= 2 * free.size()))) continue;
      assign(observation, action);
      find_reachable();
      trial = values_;
      const double found = used ? solve(trial, best) : best;
      if (used && found <= best + (2 * tolerance_)) {
        assign(observation, choices[observation]);
        continue;
      }
      best = found;
      choices[observation] = action;
      values_.swap(trial);
      complete(values_);
      in_use = reached_;
      quiet = 0;
    }
  }
  return best;
}

double PolicySearch::improve(std::span<const std::uint32_t> seen, Choices& choices,
                             std::size_t restarts, Random& random) {
  std::vector<std::uint32_t> all(choices.size());
  std::iota(all.begin(), all.end(), 0);
  double best = adjust(seen, choices, all);
  Choices trial(choices.size());
  for (std::size_t restart = 0; restart < restarts; ++restart) {
    for (std::uint32_t& action : trial) action = static_cast<std::uint32_t>(random.below(actions_));
    if (const double found = adjust(seen, trial, all); found > best + (2 * tolerance_)) {
      best = found;
      choices = trial;
    }
  }
  return best;
}

double PolicySearch::blind_value() {
  const std::vector<std::uint32_t> nothing(states_);
  double best = kNoBar;
  for (std::uint32_t action = 0; action < actions_; ++action) {
    best = std::max(best, value(nothing, {action}));
  }
  return best;
}

Choices PolicySearch::best_actions() {
  Choices best(states_);
  double change = 0;
  do {
    change = 0;
    for (std::size_t state = states_; state-- > 0;) {
      double most = kNoBar;
      for (std::uint32_t action = 0; action < actions_; ++action) {
        if (const double value = backed_up(state, action, values_); value > most) {
          most = value;
          best[state] = action;
        }
      }
      change = std::max(change, std::abs(most - std::exchange(values_[state], most)));
    }
  } while (change * gamma_ / (1 - gamma_) > tolerance_);
  return best;
}

}  // namespace peephole::refine
