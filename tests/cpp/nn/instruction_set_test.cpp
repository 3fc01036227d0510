#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <vector>

#include "peephole/nn/kernels/descent.h"

namespace peephole::nn {
namespace {

/// How many floats the kernels take at once. 2^24 + 1 is no float, so two ones are lost if each is
/// added to the lane that holds 2^24, and kept if they first meet in another.
std::size_t lanes_in_use() {
  for (std::size_t lanes = 1; lanes < 64; lanes *= 2) {
    std::vector<float> values(128);
    values[0] = 0x1p12F;
    values[lanes] = values[lanes + 64] = 1;
    if (sum_of_squares(values) == 0x1p24) return lanes;
  }
  return 64;
}

/// The cap is read as the program is loaded, so CMakeLists.txt runs this once for each value.
TEST(InstructionSet, OneDnnsCapHoldsTheKernelsToo) {
  const char* lanes = std::getenv("PEEPHOLE_TEST_LANES");
  if (lanes == nullptr) GTEST_SKIP() << "PEEPHOLE_TEST_LANES is not set";
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this processor has no AVX2";
#endif
  (void)hwy::SupportedTargets();  // as another library may, which must not lift the cap
  EXPECT_EQ(lanes_in_use(), std::strtoul(lanes, nullptr, 10));
}

}  // namespace
}  // namespace peephole::nn
