#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "peephole/history/piece.h"

namespace peephole {

/// What is kept of one variable through an episode, from which each Piece is read exactly. The
/// state is a few floats that the caller owns. All 0 is the state before an episode.
///
/// A discrete value is its level, counted from 0. Counts stop growing at 2^24.
struct Register {
  /// The places in a state. After kSums come the totals, and then the recent values, newest first.
  /// kSince is 1 at a step with an unusual value, and 0 before the first.
  enum Place : std::uint8_t { kCount, kFirst, kLast, kSince, kSums };

  /// 0 for a real variable.
  std::size_t levels = 0;
  /// How many recent values it holds.
  std::size_t depth = 1;
  /// The commonest value, which `last` and `since` pass over.
  float usual = 0;
  /// What is taken from each real value before it is added to the total.
  float origin = 0;

  [[nodiscard]] std::size_t sums() const { return std::max<std::size_t>(levels, 1); }
  /// The state of a shallower register is the start of a deeper one's.
  [[nodiscard]] std::size_t width() const { return kSums + sums() + depth; }
  template <typename T>
  [[nodiscard]] std::span<T> recent(std::span<T> state) const {
    return state.subspan(kSums + sums(), depth);
  }

  void push(std::span<float> state, float value) const {
    push_totals(state, value);
    const std::span<float> values = recent(state);
    std::shift_right(values.begin(), values.end(), 1);
    values[0] = value;
  }

  /// All of `push` but the recent values, for a caller that writes many of those at once.
  void push_totals(std::span<float> state, float value) const {
    if (state[kCount] == 0) state[kFirst] = value;
    state[kCount] += 1;
    const bool unusual = value != usual;
    state[kLast] = unusual ? value : state[kLast];
    state[kSince] = unusual ? 1 : state[kSince] + std::clamp(state[kSince], 0.0F, 1.0F);
    if (levels > 0) {
      state[kSums + static_cast<std::size_t>(value)] += 1;
    } else {
      state[kSums] += value - origin;
    }
  }

  /// A piece as it stands after the last push, or nothing while it is blank. For kLag, `index` is
  /// the number of pushes to go back; for a discrete kSum it is the level.
  [[nodiscard]] std::optional<float> read(std::span<const float> state, Piece::Kind kind,
                                          std::size_t index = 0) const {
    const auto given = [](bool known, float value) {
      return known ? std::optional(value) : std::nullopt;
    };
    switch (kind) {
      case Piece::Kind::kFirst:
        return given(state[kCount] > 0, state[kFirst]);
      case Piece::Kind::kLast:
        return given(state[kSince] > 0, state[kLast]);
      case Piece::Kind::kSince:
        return given(state[kSince] > 0, state[kSince] - 1);
      case Piece::Kind::kSum:
        return state[kSums + index];
      default:
        return given(state[kCount] > static_cast<float>(index), recent(state)[index]);
    }
  }
};

}  // namespace peephole
