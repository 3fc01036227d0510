#include <gtest/gtest.h>

#include "peephole/policy/actor.h"

namespace peephole {
namespace {

/// What the release that wrote the file computed, after three made-up observations.
void expect_outputs(const std::string& run, float unit, float value, float log_probability) {
  const Policy policy = Policy::load(PEEPHOLE_STORED "/" + run + "/policy.safetensors");
  Actor actor(policy);
  Table<float> observation(1, policy.spaces().observation_width());
  Table<float> state(1, actor.state_width());
  Actor::Decision decision;
  for (std::size_t step = 0; step < 3; ++step) {
    for (std::size_t i = 0; i < observation.columns(); ++i) {
      observation[0][i] = unit * static_cast<float>(((7 * i) + step) % 5);
    }
    const std::uint8_t start = step == 0 ? 1 : 0;
    decision = actor.act({observation, {&start, 1}}, state);
  }
  EXPECT_NEAR(decision.values[0], value, 1e-5);
  EXPECT_NEAR(decision.log_probabilities[0], log_probability, 1e-5);
}

TEST(StoredPolicies, OfFormat1ActAsTheyDid) {
  expect_outputs("1/maze", 0.25, -0.005285F, -0.684643F);
  expect_outputs("1/junction", 50, -1.544540F, -0.656988F);
}

}  // namespace
}  // namespace peephole
