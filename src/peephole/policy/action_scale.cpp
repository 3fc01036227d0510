#include "peephole/policy/action_scale.h"

#include <algorithm>
#include <cmath>

namespace peephole {
namespace {

/// Two huge bounds on one side of 0, and of one size, are meant.
bool stands_for_none(float upper, float lower) {
  return upper >= ActionScale::kNoBound && lower < upper / 1000;
}

ActionScale scale_between(float low, float high, bool open_bounds) {
  const float half = (high - low) / 2;
  const bool open = open_bounds && (stands_for_none(high, low) || stands_for_none(-low, -high));
  if (std::isfinite(half) && !open) return {low + half, half, true};
  if (!open_bounds) return {};
  const float centre = std::clamp(0.0F, low, high);
  // Around a large centre, a float has too few digits for steps of 1.
  return {centre, std::max(1.0F, std::abs(centre) * 0x1p-20F), false};
}

}  // namespace

std::vector<ActionScale> action_scales(const Part& action, bool open_bounds) {
  std::vector<ActionScale> scales(action.width());
  for (std::size_t i = 0; i < scales.size(); ++i)
    scales[i] = scale_between(action.low[i], action.high[i], open_bounds);
  return scales;
}

}  // namespace peephole
