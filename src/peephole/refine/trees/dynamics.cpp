#include "peephole/refine/trees/dynamics.h"

#include <algorithm>
#include <cmath>

namespace peephole::refine::trees {

double Dynamics::value(std::span<const std::uint32_t> policy, std::vector<double>* visits) const {
  constexpr double kNegligible = 1e-9;
  if (visits != nullptr) visits->assign(states(), 0);
  std::vector<std::pair<std::uint32_t, double>> present;
  present.reserve(states());
  for (const auto& [state, probability] : starts) present.emplace_back(state, probability);
  std::vector<double> next(states());
  std::vector<std::uint32_t> reached;
  double total = 0;
  for (std::size_t step = 0; step < horizon && !present.empty(); ++step) {
    for (const auto& [state, mass] : present) {
      if (visits != nullptr) (*visits)[state] += mass;
      const Move& move = moves[(state * actions) + policy[state]];
      total += mass * move.reward;
      for (const Link& link : std::span(links).subspan(move.first, move.end - move.first)) {
        if (next[link.state] == 0) reached.push_back(link.state);
        next[link.state] += mass * link.probability;
      }
    }
    present.clear();
    for (const std::uint32_t state : reached) {
      const double mass = discount * std::exchange(next[state], 0);
      if (mass > kNegligible) present.emplace_back(state, mass);
    }
    reached.clear();
  }
  return total;
}

Table<double> Dynamics::action_values(double gamma, std::vector<double>& values,
                                      std::size_t max_sweeps) const {
  values.resize(states());
  Table<double> found(states(), actions);
  for (std::size_t sweep = 0; sweep < max_sweeps; ++sweep) {
    double change = 0;
    double largest = 0;
    for (std::size_t state = states(); state-- > 0;) {
      for (std::size_t action = 0; action < actions; ++action) {
        const Move& move = moves[(state * actions) + action];
        double later = 0;
        for (const Link& link : std::span(links).subspan(move.first, move.end - move.first))
          later += link.probability * values[link.state];
        found[state][action] = move.reward + (gamma * later);
      }
      const double best = std::ranges::max(found[state]);
      change = std::max(change, std::abs(best - std::exchange(values[state], best)));
      largest = std::max(largest, std::abs(best));
    }
    if (change <= 1e-7 * largest) break;
  }
  return found;
}

}  // namespace peephole::refine::trees
