#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "peephole/history/piece.h"

namespace peephole::found {

/// A cell could hold a variable for any time, so it is tested as its present value and as running
/// sums that lose this much a step.
constexpr std::array kTraces{0.5F, 0.8F, 0.95F};

/// A piece of the past, in the form in which it is tested.
struct Candidate {
  std::size_t variable = 0;
  Piece::Kind kind = Piece::Kind::kCell;
  /// For a lag: how many pushes of the register it goes back.
  std::size_t delay = 0;
  /// For a cell: one of kTraces, or 0.
  float trace = 0;
  /// Which of the Signals it answered.
  std::size_t form = 0;
  /// For the critic: whether it is the value's distance from its mean that matters.
  bool magnitude = false;
  /// How far it stood out in the Screen, in standard deviations.
  double score = 0;
  /// The way in which it answered: a weight for each of its features and the signal's directions.
  std::vector<float> direction;

  [[nodiscard]] bool same_piece(const Candidate& other) const {
    return variable == other.variable && kind == other.kind && delay == other.delay;
  }
};

}  // namespace peephole::found
