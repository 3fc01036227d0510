#pragma once

#include <span>
#include <string>
#include <vector>

#include "peephole/audit/inference/scores.h"
#include "peephole/audit/options.h"

namespace peephole::audit {

struct Adjusted {
  /// Of the reward, and then of the discounted outcome if there are episodes and a discount.
  std::vector<Scores> scores;
  /// The part of the discounted outcome that stands in for what cut-offs hide.
  std::vector<double> hidden;
};

/// Gives a log the weights of actions whose probabilities depend at most on the observation and on
/// the time, if there is a column of that.
void weigh_as_randomized(const Options& options, Decisions& log);

/// Adjusts for the observation, `columns`, the time and the previous step. A log without weights
/// gets estimated ones, and any whose weights vary gets stabilisers. Throws for a dose that the
/// columns all but fix.
[[nodiscard]] Adjusted adjusted_scores(const DataFrame& frame, const Options& options,
                                       std::span<const Variable* const> columns, double discount,
                                       Decisions& log, const JobRunner& run,
                                       std::vector<std::string>& warnings);

}  // namespace peephole::audit
