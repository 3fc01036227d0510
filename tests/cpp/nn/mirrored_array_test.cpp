#include "peephole/nn/mirrored_array.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace peephole::nn {
namespace {

struct CountingDevice final : DeviceArray {
  void download(std::span<float> to) const override {
    ++downloads;
    std::ranges::fill(to, value);
  }

  float value = 0;
  mutable int downloads = 0;
};

TEST(MirroredArray, DownloadsOnlyWhenItIsReadAfterAChange) {
  const auto device = std::make_shared<CountingDevice>();
  MirroredArray array(2);
  for (const float value : {1.0F, 2.0F}) {
    device->value = value;
    array.change_on(device);
  }
  EXPECT_EQ(device->downloads, 0);
  EXPECT_THAT(array.values(), testing::ElementsAre(2, 2));
  EXPECT_THAT(array.values(), testing::ElementsAre(2, 2));
  EXPECT_EQ(device->downloads, 1);
  EXPECT_EQ(array.on_device(), device.get());
}

TEST(MirroredArray, ACopyOrAChangeOnTheHostStartsFromTheDevicesValuesAndLeavesIt) {
  const auto device = std::make_shared<CountingDevice>();
  MirroredArray array(2);
  device->value = 1;
  array.change_on(device);
  const MirroredArray copy = array;
  device->value = 2;
  array.change_on(device);
  array.change()[0] = 3;
  EXPECT_THAT(copy.values(), testing::ElementsAre(1, 1));
  EXPECT_THAT(array.values(), testing::ElementsAre(3, 2));
  EXPECT_EQ(copy.on_device(), nullptr);
  EXPECT_EQ(array.on_device(), nullptr);
}

}  // namespace
}  // namespace peephole::nn
