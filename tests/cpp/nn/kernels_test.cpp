#include <array>
#include <bit>

#include "finite_differences.h"
#include "instruction_sets.h"
#include "peephole/nn/adam.h"
#include "peephole/nn/kernels/elementwise.h"

namespace peephole::nn {
namespace {

/// Two vectors of the widest kind and a remainder on all of them.
constexpr std::size_t kWidth = 39;

using Kernels = OnEachInstructionSet;
INSTANTIATE_TEST_SUITE_P(All, Kernels, Kernels::all(), Kernels::name);

TEST_P(Kernels, ActivationsMatchTheStandardLibrary) {
  Random random(1);
  const Table<float> inputs = random_table(50, kWidth, random, 5);
  const Table<float> bias = random_table(1, kWidth, random);
  for (const Activation kind : {Activation::kIdentity, Activation::kRelu, Activation::kTanh}) {
    Table<float> outputs = inputs;
    activate(kind, bias[0], outputs);
    Table<float> gradient = inputs;
    std::vector<float> bias_gradient(kWidth, 99);
    activate_backward(kind, outputs, gradient, bias_gradient);
    for (std::size_t column = 0; column < kWidth; ++column) {
      double sum = 0;
      for (std::size_t row = 0; row < inputs.rows(); ++row) {
        double y = inputs[row][column] + bias[0][column];
        double slope = 1;
        if (kind == Activation::kRelu && y <= 0) y = slope = 0;
        if (kind == Activation::kTanh) {
          y = std::tanh(y);
          slope = 1 - (y * y);
        }
        ASSERT_NEAR(outputs[row][column], y, 5e-7);
        ASSERT_NEAR(gradient[row][column], slope * inputs[row][column], 2e-5);
        sum += slope * inputs[row][column];
      }
      ASSERT_NEAR(bias_gradient[column], sum, 1e-4);
    }
  }
}

TEST_P(Kernels, ExponentialsMatchTheStandardLibrary) {
  std::vector<float> values(kWidth);
  for (std::size_t i = 0; i < kWidth; ++i) values[i] = -2.2F * static_cast<float>(i);
  values[3] = values[38] = -1e30F;
  std::vector<float> results(kWidth);
  exponentiate(values, results);
  for (std::size_t i = 0; i < kWidth; ++i) {
    EXPECT_NEAR(results[i], std::exp(values[i]), 1e-6 * std::exp(values[i])) << values[i];
  }
}

TEST_P(Kernels, StandardizingShiftsScalesAndClips) {
  Random random(2);
  const Table<float> values = random_table(3, kWidth, random, 3);
  const Table<float> statistics = random_table(2, kWidth, random);
  Table<float> results(3, kWidth);
  standardize(values, statistics[0], statistics[1], 2, results);
  for (std::size_t i = 0; i < 3 * kWidth; ++i) {
    const float plain =
        (values.values()[i] - statistics[0][i % kWidth]) * statistics[1][i % kWidth];
    EXPECT_FLOAT_EQ(results.values()[i], std::clamp(plain, -2.0F, 2.0F));
  }
}

TEST_P(Kernels, Bf16RoundsToNearestAndTiesToEven) {
  constexpr std::array<std::pair<std::uint32_t, std::uint16_t>, 5> kCases = {
      {{0x3F807FFF, 0x3F80},
       {0x3F808001, 0x3F81},
       {0x3F808000, 0x3F80},
       {0x3F818000, 0x3F82},
       {0xBFFFFFFF, 0xC000}}};
  std::vector<float> values(kWidth);
  for (std::size_t i = 0; i < kWidth; ++i) values[i] = std::bit_cast<float>(kCases.at(i % 5).first);
  std::vector<std::uint16_t> results(kWidth);
  round_to_bf16(values, results);
  for (std::size_t i = 0; i < kWidth; ++i) EXPECT_EQ(results[i], kCases.at(i % 5).second) << i;
}

TEST_P(Kernels, AdamMatchesThePublishedRuleOnTheClippedSumOfGradients) {
  constexpr std::size_t kWorkers = 2;
  Layout layout;
  layout.add("w", 1, kWidth, constant(1));
  Weights weights(layout, Random());
  Adam adam(layout.size(), kWorkers, 1e-3F);
  Random random(3);
  std::vector<double> expected(kWidth, 1);
  std::vector<double> means(kWidth);
  std::vector<double> squares(kWidth);
  for (int step = 1; step <= 3; ++step) {
    const Table<float> parts = random_table(kWorkers, kWidth, random, step == 2 ? 0.01 : 1);
    std::vector<float> sum(kWidth);
    for (std::size_t worker = 0; worker < kWorkers; ++worker) {
      std::ranges::copy(parts[worker], adam.gradient(worker).begin());
      for (std::size_t i = 0; i < kWidth; ++i) sum[i] += parts[worker][i];
    }
    const double norm = std::sqrt(dot(sum, sum));
    EXPECT_NEAR(adam.step(weights, 0.1, 0.5), norm, 1e-5);
    for (std::size_t i = 0; i < kWidth; ++i) {
      const double clipped = sum[i] * std::min(1.0, 0.5 / norm);
      means[i] = (0.9 * means[i]) + (0.1 * clipped);
      squares[i] = (0.999 * squares[i]) + (0.001 * clipped * clipped);
      expected[i] -= 0.1 * means[i] / (1 - std::pow(0.9, step)) /
                     (std::sqrt(squares[i] / (1 - std::pow(0.999, step))) + 1e-3);
      ASSERT_NEAR(weights.values()[i], expected[i], 1e-5);
    }
  }
}

TEST(Adam, LeavesTheWeightsAloneIfTheGradientIsNotFinite) {
  Layout layout;
  layout.add("w", 1, 2, constant(1));
  Weights weights(layout, Random());
  Adam adam(layout.size(), 1, 1e-5F);
  adam.gradient(0)[0] = std::nanf("");
  adam.gradient(0)[1] = 1;
  EXPECT_TRUE(std::isnan(adam.step(weights, 0.1, 0.5)));
  EXPECT_EQ(weights.values()[0], 1);
  EXPECT_EQ(weights.values()[1], 1);
}

}  // namespace
}  // namespace peephole::nn
