#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <span>

#include "peephole/core/matrix.h"
#include "peephole/core/random.h"
#include "peephole/nn/weights.h"

namespace peephole {

inline Table<float> random_table(std::size_t rows, std::size_t columns, Random& random,
                                 double deviation = 1) {
  Table<float> table(rows, columns);
  for (float& value : table.values()) value = static_cast<float>(deviation * random.normal());
  return table;
}

inline double dot(std::span<const float> left, std::span<const float> right) {
  double sum = 0;
  for (std::size_t i = 0; i < left.size(); ++i) sum += static_cast<double>(left[i]) * right[i];
  return sum;
}

/// Compares `gradient` with central differences of `loss` in each of the values that `variables`
/// gives. The step balances f32's rounding against the curvature.
inline void expect_gradient(std::span<const float> gradient,
                            const std::function<std::span<float>()>& variables,
                            const std::function<double()>& loss, float step = 4e-3F) {
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const float before = variables()[i];
    variables()[i] = before + step;
    const double above = loss();
    variables()[i] = before - step;
    const double below = loss();
    variables()[i] = before;
    const double slope = (above - below) / (2 * step);
    ASSERT_NEAR(gradient[i], slope, 2e-3 * (1 + std::abs(slope))) << "at index " << i;
  }
}

inline void expect_weight_gradients(const nn::Layout& layout, nn::Weights& weights,
                                    std::span<const float> gradients,
                                    const std::function<double()>& loss) {
  for (const nn::Layout::Entry& entry : layout.entries()) {
    SCOPED_TRACE(entry.name);
    const std::span<const float> own = entry.slot.values(gradients);
    EXPECT_GT(dot(own, own), 0);
    expect_gradient(own, [&] { return entry.slot.values(weights.change()); }, loss);
  }
}

}  // namespace peephole
