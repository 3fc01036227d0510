#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "peephole/core/matrix.h"

namespace peephole::nn {

/// Each row of `joined` becomes the rows of `table` that its row of `numbers` lists, end to end.
void gather(Matrix<const float> table, Matrix<const std::uint32_t> numbers, Matrix<float> joined);

/// The same, added to what `joined` holds.
void gather_add(Matrix<const float> table, Matrix<const std::uint32_t> numbers,
                Matrix<float> joined);

/// The reverse, for gradients: adds each piece of `joined` to the row that it came from.
void scatter_add(Matrix<const float> joined, Matrix<const std::uint32_t> numbers,
                 Matrix<float> table);

/// A pixel's value is its byte times `factor`, plus `offset`.
struct PixelScale {
  float factor = 1.0F / 255;
  float offset = 0;
};

/// Turns bytes into values. They come in runs of `run`, each padded to whole words.
void unpack_pixels(std::span<const std::uint64_t> words, std::size_t run, PixelScale scale,
                   std::span<float> values);

}  // namespace peephole::nn
