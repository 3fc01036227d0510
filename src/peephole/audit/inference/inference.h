#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "peephole/audit/inference/cells.h"

namespace peephole::audit {

/// What a cut says about one observation.
struct Contrast {
  std::size_t observation = 0;
  /// Of "one action is best on both sides". A cut that only predicts the reward leaves it high.
  double p = 1;
  /// The best action without the cut, and on each side.
  std::size_t unsplit = 0;
  std::array<std::size_t, 2> best{};
};

/// For each observation with enough units on both sides.
[[nodiscard]] std::vector<Contrast> contrasts(const Cells& cells);
[[nodiscard]] double combined_p(std::span<const Contrast> each);

struct Gain {
  double value = 0;
  /// 95%.
  std::array<double, 2> interval{};
};

/// What following `rules` adds to the outcome, a decision.
[[nodiscard]] double worth_of(const Cells& cells, std::span<const Contrast> rules);
/// The same with an interval, which takes a pass over the log. It counts the noise in the means
/// and in the shares of the sides, but not in the choice of the rules.
[[nodiscard]] Gain gain_of(const Cells& cells, std::span<const Contrast> rules);

/// Upper limits on how much the cut could be worth.
class Bounds {
 public:
  explicit Bounds(std::size_t actions);

  /// In each observation, for the action that leaves least to gain, the sum over the sides of
  /// their share x the upper limit of any other's lead. Too few units count as the whole range.
  [[nodiscard]] double operator()(const Cells& cells) const;

 private:
  /// The largest for any of the actions that were tried, of which some are `testable`.
  [[nodiscard]] double upper_lead(const Cells& cells, std::size_t group, std::size_t rival,
                                  std::span<const std::size_t> testable, std::size_t tried) const;

  /// Student's, by the number of units.
  std::vector<double> quantiles_;
};

}  // namespace peephole::audit
