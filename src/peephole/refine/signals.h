#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "peephole/history/register.h"

namespace peephole::refine {

/// A variable's present value, or a piece of its past. The variables are the task's features, then
/// the previous action and the previous reward.
struct Signal {
  std::size_t variable = 0;
  Piece::Kind kind = Piece::Kind::kCell;
  std::size_t lag = 0;
  /// What `last` and `since` pass over.
  float usual = 0;
};

/// Keeps the past of one episode, and reads signals from it.
class History {
 public:
  History() = default;
  /// The variables from `features` on are known only after a decision.
  History(std::span<const Signal> signals, std::size_t features);

  void clear();
  /// Takes in a step and writes its row. `action` and `reward` are those of the step before.
  void advance(std::span<const float> observation, float action, float reward,
               std::span<float> row);

 private:
  struct Track {
    Signal signal;
    Register kept;
    std::vector<float> state;
  };

  std::vector<Track> tracks_;
  std::size_t features_ = 0;
  bool started_ = false;
};

}  // namespace peephole::refine
