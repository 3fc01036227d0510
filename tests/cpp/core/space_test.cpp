#include "peephole/core/space.h"

#include <limits>

#include "error_matchers.h"

namespace peephole {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Spaces mixed() {
  return {{Part::box({-kInfinity}, {0.1F}), Part::discrete(3, -1), Part::multi_binary(1)},
          Part::multi_discrete({2, 3}),
          true};
}

std::string fault(const std::vector<float>& values) { return mixed().fault_in_observation(values); }

TEST(Spaces, SurviveJsonWithOpenBounds) {
  EXPECT_EQ(Spaces::from_json(mixed().to_json()), mixed());
}

TEST(Spaces, NameTheValueAtFault) {
  EXPECT_EQ(fault({5, -1, 1}), "");
  EXPECT_EQ(fault({std::nanf(""), 0, 0}), "observation value 0 is NaN");
  EXPECT_EQ(fault({-kInfinity, 0, 0}), "observation value 0 is infinite");
  EXPECT_EQ(fault({0, 2, 0}), "observation value 1 is 2, not a whole number from -1 to 1");
  EXPECT_EQ(fault({0, 0, 0.5}), "observation value 2 is 0.5, not a whole number from 0 to 1");
  EXPECT_EQ(mixed().fault_in_mask(std::vector<std::uint8_t>{0, 1, 0, 0, 1}), "");
  EXPECT_EQ(mixed().fault_in_mask(std::vector<std::uint8_t>{1, 1, 0, 0, 0}),
            "the mask leaves no legal action for element 1");
}

TEST(Spaces, PastTheLimitsAreRefused) {
  EXPECT_THAT([] { Part::discrete(2, 1 << 24).validate(); }, fails_with("limit"));
  EXPECT_THAT([] { Part::discrete(1 << 21).validate(); }, fails_with("2097152 choices"));
  EXPECT_THAT([] { Part::discrete(0).validate(); }, fails_with("lower bound"));
}

}  // namespace
}  // namespace peephole
