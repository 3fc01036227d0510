#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/refine/tabular_model.h"

namespace peephole::refine {

/// An action for each observation, or for each state.
using Choices = std::vector<std::uint32_t>;

/// Visits that are imagined for each action in each state, and that end the episode.
struct Prior {
  double count = 0;
  double value = 0;
};

/// Values deterministic policies in a model, and climbs to good ones. The best policy that sees
/// only observations is NP-hard to find, so this may stop at a local optimum.
class PolicySearch {
 public:
  /// `prior.count` must be above 0. `range` is the size of the values, which sets the tolerance.
  PolicySearch(const TabularModel& model, double gamma, Prior prior, double range);

  /// The expected discounted return from the start. `seen` is each state's observation.
  [[nodiscard]] double value(std::span<const std::uint32_t> seen, const Choices& choices);
  /// Coordinate ascent from `choices`, and from `restarts` random policies. Keeps the best.
  double improve(std::span<const std::uint32_t> seen, Choices& choices, std::size_t restarts,
                 Random& random);
  /// The same without restarts, changing only the observations in `free`.
  double adjust(std::span<const std::uint32_t> seen, Choices& choices,
                std::span<const std::uint32_t> free);
  /// About how many links a round of ascent over this many observations follows.
  [[nodiscard]] std::size_t effort(std::size_t observations) const {
    return (links_.size() + 1) * observations;
  }
  /// The best of the policies that take one action everywhere.
  [[nodiscard]] double blind_value();
  /// The optimal action in each state, for an agent that sees the state.
  [[nodiscard]] Choices best_actions();

 private:
  struct Link {
    std::uint32_t state;
    double weight;
  };
  /// V(s) = constant + the sum of weight x V(next), with a return to s itself solved for.
  struct Equation {
    double constant = 0;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };
  static constexpr double kNoBar = -std::numeric_limits<double>::infinity();

  [[nodiscard]] double backed_up(std::size_t state, std::size_t action,
                                 const std::vector<double>& values) const;
  /// Lists the states that `acts_` can reach in `order_`, each after those that it leads to.
  void find_reachable();
  /// Gauss-Seidel over `order_`. Gives up once the value is sure to be below `bar`.
  double solve(std::vector<double>& values, double bar);
  /// Solves for the states that `acts_` does not reach too.
  void complete(std::vector<double>& values);

  std::size_t states_;
  std::size_t actions_;
  double gamma_;
  double tolerance_;
  std::vector<Equation> equations_;
  std::vector<Link> links_;
  std::vector<Link> starts_;
  Choices acts_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint8_t> reached_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> path_;
  std::vector<double> values_;
};

}  // namespace peephole::refine
