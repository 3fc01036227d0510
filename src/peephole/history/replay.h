#pragma once

#include <cstddef>
#include <vector>

#include "peephole/history/register.h"

namespace peephole {

/// Reads one piece at each step of a recorded episode, as an agent's Register would have held it.
class PieceReplay {
 public:
  /// A variable is `late` if a step's value is known only after its decision, as the action and
  /// the reward are. `usual` is as in Register.
  PieceReplay(Piece::Kind kind, std::size_t lag, bool late, float usual = 0)
      : kind_(kind),
        late_(late),
        index_(kind == Piece::Kind::kLag && late ? lag - 1 : lag),
        register_{.depth = index_ + 1, .usual = usual},
        state_(register_.width()) {}

  /// Calls `value_at(step)` for a float, and `put(step, piece)`, where a blank piece is nullopt.
  template <typename ValueAt, typename Put>
  void operator()(std::size_t first, std::size_t last, const ValueAt& value_at, const Put& put) {
    std::ranges::fill(state_, 0);
    for (std::size_t step = first; step < last; ++step) {
      if (!late_ || step > first) register_.push(state_, value_at(late_ ? step - 1 : step));
      put(step, register_.read(state_, kind_, index_));
    }
  }

 private:
  Piece::Kind kind_;
  bool late_;
  std::size_t index_;
  Register register_;
  std::vector<float> state_;
};

}  // namespace peephole
