#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "peephole/core/matrix.h"
#include "peephole/core/space.h"
#include "peephole/policy/network_config.h"

namespace peephole {

/// Parts observations into their images, as bytes, and their other values, and keeps the last
/// images for `stack` memory. A frame is all the images of one observation, plane after plane.
class Frames {
 public:
  /// `spaces` must outlive it.
  Frames(const Spaces& spaces, const NetworkConfig& config);

  /// The pixels of the frames before the present one, which an environment carries in its state.
  [[nodiscard]] std::size_t history_width() const { return history_; }

  /// Advances `history`, which is black at a start. A frame that is all black becomes `blank`.
  void take(Matrix<const float> observations, std::span<const std::uint8_t> starts,
            Matrix<float> history, std::uint8_t blank = 0);
  [[nodiscard]] Matrix<const float> values() const { return values_; }
  /// Each row's frames, oldest first.
  [[nodiscard]] Matrix<const std::uint8_t> pixels() const { return pixels_; }

 private:
  const Spaces* spaces_;
  std::size_t frame_;
  std::size_t history_;
  Matrix<const float> values_;
  Table<float> kept_values_;
  Table<std::uint8_t> pixels_;
};

}  // namespace peephole
