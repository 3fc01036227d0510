#pragma once

#include <cstdint>

#include "peephole/core/random.h"

namespace peephole {

/// No `rough_normal` lies further from 0: it is just above 2 sqrt(3).
inline constexpr double kRoughNormalBound = 3.5;

/// Mean 0, variance 1 and a bell shape without tails: the sum of four uniform numbers, all from one
/// draw. It is for tasks with thousands of noisy values, where `Random::normal` would cost more
/// than the policy.
inline double rough_normal(Random& random) {
  constexpr std::uint64_t kEvenQuarters = 0x0000ffff0000ffff;
  constexpr double kMean = 2 * 65'535;
  constexpr double kDeviation = 37'837.227;  // 65,536 / sqrt(3)
  const std::uint64_t bits = random.next();
  const std::uint64_t pairs = (bits & kEvenQuarters) + ((bits >> 16U) & kEvenQuarters);
  const auto sum = static_cast<std::uint32_t>(pairs + (pairs >> 32U));
  return (sum - kMean) * (1 / kDeviation);
}

}  // namespace peephole
