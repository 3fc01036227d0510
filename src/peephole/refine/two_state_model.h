#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/log/view.h"

namespace peephole::refine {

/// Supposes that one observation hides two situations z, and fits by EM
///
///     P(z | the previous observation and action), P(reward | z, action), P(next | z, action),
///
/// where the next may be either z again. Its labels use the reward and the future, which no sensor
/// can see, so they divide even an observation that hides nothing.
class TwoStateModel {
 public:
  enum class Start : std::uint8_t {
    kRandom,
    /// A stay in the observation enters at z = 0 and leaves from z = 1.
    kLeftToRight,
    /// z seldom changes during a stay.
    kPersistent
  };

  TwoStateModel(const Log& log, const View& view, std::uint32_t observation);

  /// Whether no action was taken in the observation. Then there is nothing to fit.
  [[nodiscard]] bool empty() const { return stays_.empty(); }
  /// Keeps the likeliest of `restarts` fits, and returns its log-likelihood.
  double fit(Start start, std::size_t restarts, std::size_t rounds, Random& random);

  /// For each row of the log, z on the likeliest path. 0 in other observations.
  [[nodiscard]] std::vector<std::uint8_t> viterbi() const;
  /// For each row, the probability that z is 1 given the whole episode. 0 in other observations.
  [[nodiscard]] std::vector<float> posterior() const;
  /// For each row of any log with the same observations, the likelier z given only what came
  /// before.
  [[nodiscard]] std::vector<std::uint8_t> foresight(const Log& log, const View& view) const;

 private:
  using Pair = std::array<double, 2>;
  struct Step {
    std::uint16_t action;
    std::uint16_t reward_bin;
  };
  /// Steps that follow one another in the observation. Equal ones are stored once.
  struct Stay {
    std::size_t first;
    std::size_t length;
    /// The previous observation and action.
    std::size_t entrance;
    /// The next observation, the episode's end, or kUnknown after a cut-off.
    std::size_t exit;
    double count;
  };
  /// Probabilities or expected counts, each a pair over z.
  struct Tables {
    std::vector<Pair> entrances;
    /// By action and bin.
    std::vector<Pair> rewards;
    /// By action and what follows: z = 0, z = 1, then the exits.
    std::vector<Pair> nexts;
  };
  static constexpr std::size_t kUnknown = ~std::size_t{0};

  [[nodiscard]] Step step_at(const Log& log, std::size_t row) const;
  [[nodiscard]] std::size_t entrance_to(const Log& log, const View& view,
                                        const Log::Episode& episode, std::size_t row) const;
  [[nodiscard]] Tables filled(double value) const;
  [[nodiscard]] Tables initial(Start start, Random& random) const;
  [[nodiscard]] Tables normalised(Tables counts) const;
  [[nodiscard]] const Pair& reward(const Tables& tables, Step step) const {
    return tables.rewards[(step.action * bins_) + step.reward_bin];
  }
  [[nodiscard]] std::size_t next(Step step, std::size_t outcome) const {
    return (step.action * outcomes_) + outcome;
  }
  [[nodiscard]] Pair leaving(const Tables& tables, const Stay& stay) const;
  /// Forward and backward. Leaves the posterior of each step in `beliefs`, adds to `counts`, and
  /// returns the log-likelihood.
  double smooth(const Tables& tables, const Stay& stay, std::vector<Pair>& beliefs,
                Tables& counts) const;
  template <typename Label>
  [[nodiscard]] std::vector<Label> by_row(const std::vector<Label>& by_step) const;

  std::size_t rows_;
  std::size_t actions_;
  std::size_t entrances_;
  std::size_t outcomes_;
  std::uint32_t observation_;
  /// The greatest reward in each bin.
  std::vector<double> tops_;
  std::size_t bins_;
  std::vector<Step> steps_;
  std::vector<Stay> stays_;
  /// The first row and the stay of each time in the log that one began.
  std::vector<std::pair<std::size_t, std::size_t>> places_;
  Tables tables_;
};

}  // namespace peephole::refine
