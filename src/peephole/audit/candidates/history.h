#pragma once

#include <cstddef>
#include <vector>

#include "peephole/audit/decisions.h"

namespace peephole::audit {

/// The previous observation, action and reward, and the last two as a pair.
[[nodiscard]] std::vector<Variable> previous_step(const Decisions& log, const Options& options);

/// `last` and `since` of a column, or its lag of 1 if it has no commonest value. With `late`, a
/// step's own value is left out of them, as it was in release 0.1.
[[nodiscard]] std::vector<Variable> last_unusual(const Decisions& log, const Variable& column,
                                                 bool late = false);

/// A column whose past could matter.
struct Remembered {
  const Variable* variable = nullptr;
  /// Null if it is no quantity, and so has no sum.
  const Series* numbers = nullptr;
  /// Whether a step's value is known only after its decision.
  bool late = false;
};

/// The action, with a level for a step that is no decision, and the reward.
[[nodiscard]] Variable action_variable(const Decisions& log, const Options& options);
[[nodiscard]] Variable reward_variable(const Decisions& log, const Options& options);

/// The pieces that the two functions above leave out: lags up to `lags`, `first` and `sum`.
[[nodiscard]] std::vector<Piece> further_pieces(const Remembered& column, std::size_t lags);
/// One of them, at the steps of the first `episodes`.
[[nodiscard]] Variable piece_variable(const Decisions& log, const Remembered& column,
                                      const Piece& piece, std::size_t episodes);

}  // namespace peephole::audit
