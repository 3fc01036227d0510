#pragma once

#include <gtest/gtest.h>
#include <hwy/highway.h>

#include <cstdint>

namespace peephole::nn {

/// Runs each test on every instruction set that Highway was compiled for and the machine has.
class OnEachInstructionSet : public testing::TestWithParam<std::int64_t> {
 public:
  static auto all() { return testing::ValuesIn(hwy::SupportedAndGeneratedTargets()); }
  static std::string name(const testing::TestParamInfo<std::int64_t>& info) {
    return hwy::TargetName(info.param);
  }

 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

}  // namespace peephole::nn
