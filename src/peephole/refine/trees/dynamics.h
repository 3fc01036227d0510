#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"

namespace peephole::refine::trees {

/// A finite Markov decision process, to be solved exactly.
struct Dynamics {
  struct Link {
    std::uint32_t state;
    float probability;
  };
  /// An action in a state. The probability that its links lack ends the episode.
  struct Move {
    double reward = 0;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  std::size_t actions = 0;
  /// By state, then by action.
  std::vector<Move> moves;
  std::vector<Link> links;
  std::vector<Link> starts;
  /// An episode's return is over this many steps at most, and has this discount.
  std::size_t horizon = 1;
  double discount = 1;

  [[nodiscard]] std::size_t states() const { return moves.size() / actions; }
  /// The expected return of an action for each state. `visits` gets each state's expected number.
  [[nodiscard]] double value(std::span<const std::uint32_t> policy,
                             std::vector<double>* visits = nullptr) const;
  /// Each action's optimal value under `gamma`, by value iteration from `values`, which it updates.
  [[nodiscard]] Table<double> action_values(double gamma, std::vector<double>& values,
                                            std::size_t max_sweeps) const;
};

}  // namespace peephole::refine::trees
