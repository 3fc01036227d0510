#include "peephole/policy/action_scale.h"

#include <gtest/gtest.h>

#include <limits>
#include <tuple>

namespace peephole {
namespace {

std::tuple<float, float, bool> scale_of(float low, float high, bool open_bounds = true) {
  const ActionScale scale = action_scales(Part::box({low}, {high}), open_bounds)[0];
  return {scale.centre, scale.unit, scale.bounded};
}

constexpr float kEndless = std::numeric_limits<float>::infinity();

TEST(ActionScale, SpansTwoBoundsOfAnySize) {
  EXPECT_EQ(scale_of(0, 0x1p-30F), std::tuple(0x1p-31F, 0x1p-31F, true));
  EXPECT_EQ(scale_of(-1e12F, 1e12F), std::tuple(0, 1e12F, true));
  EXPECT_EQ(scale_of(0x1p70F, 0x3p70F), std::tuple(0x2p70F, 0x1p70F, true));
  EXPECT_EQ(scale_of(7, 7), std::tuple(7, 0, true));
}

TEST(ActionScale, StartsInsideASingleBound) {
  EXPECT_EQ(scale_of(0, std::numeric_limits<float>::max()), std::tuple(0, 1, false));
  EXPECT_EQ(scale_of(-1e30F, -5), std::tuple(-5, 1, false));
  EXPECT_EQ(scale_of(-1000, kEndless), std::tuple(0, 1, false));
  EXPECT_EQ(scale_of(0x1p40F, kEndless), std::tuple(0x1p40F, 0x1p20F, false));
}

TEST(ActionScale, TakesEveryFiniteBoundAsMeantWithoutOpenBounds) {
  EXPECT_EQ(scale_of(0, 0x1p127F, false), std::tuple(0x1p126F, 0x1p126F, true));
  EXPECT_EQ(scale_of(1000, kEndless, false), std::tuple(0, 1, false));
}

}  // namespace
}  // namespace peephole
