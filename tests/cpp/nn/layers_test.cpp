#include <vector>

#include "finite_differences.h"
#include "instruction_sets.h"
#include "peephole/nn/cores/core.h"

namespace peephole::nn {
namespace {

constexpr std::size_t kInputs = 3;
constexpr std::size_t kLayerWidth = 19;
constexpr std::size_t kSequences = 2;
constexpr std::size_t kRows = 4 * kSequences;

/// Sequence 0 starts an episode at its third step, and sequence 1 at its first.
struct RecurrentCase {
  explicit RecurrentCase(const CoreType& kind)
      : layer(kind.make(layout, {"cell", kInputs, kLayerWidth, 5})),
        weights(layout, Random(1)),
        state(random_table(kSequences, layer->state_width(), random)) {}

  Matrix<const float> forward() {
    final_state = state;
    return layer->forward(weights, input, starts, final_state);
  }

  Random random{2};
  Layout layout;
  std::unique_ptr<Core> layer;
  Weights weights;
  Table<float> state, final_state;
  Table<float> input = random_table(kRows, kInputs, random);
  std::vector<std::uint8_t> starts = {0, 1, 0, 0, 1, 0, 0, 0};
};

/// One step by the textbook's equations, in double precision.
void plain_step(const CoreType& kind, const RecurrentCase& example, std::span<const float> input,
                std::vector<double>& state) {
  const auto matrix = [&](std::size_t index) {
    return example.layout.entries()[index].slot.matrix(example.weights.values());
  };
  const std::vector<double> before = state;
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  for (std::size_t unit = 0; unit < kLayerWidth; ++unit) {
    const auto x = [&](std::size_t gate) {
      double sum = matrix(2)[0][(gate * kLayerWidth) + unit];
      for (std::size_t k = 0; k < kInputs; ++k)
        sum += input[k] * matrix(0)[k][(gate * kLayerWidth) + unit];
      return sum;
    };
    const auto h = [&](std::size_t gate) {
      double sum = 0;
      for (std::size_t k = 0; k < kLayerWidth; ++k)
        sum += before[k] * matrix(1)[k][(gate * kLayerWidth) + unit];
      return sum;
    };
    const double first = sigmoid(x(0) + h(0));
    const double keep = sigmoid(x(1) + h(1));
    if (kind.name == "lstm") {
      state[kLayerWidth + unit] =
          (keep * before[kLayerWidth + unit]) + (first * std::tanh(x(2) + h(2)));
      state[unit] = sigmoid(x(3) + h(3)) * std::tanh(state[kLayerWidth + unit]);
    } else {
      ASSERT_EQ(kind.name, "gru") << "a new core needs its plain equations here";
      state[unit] = (keep * before[unit]) + ((1 - keep) * std::tanh(x(2) + (first * h(2))));
    }
  }
}

using Layers = OnEachInstructionSet;
INSTANTIATE_TEST_SUITE_P(All, Layers, Layers::all(), Layers::name);

TEST_P(Layers, CellsMatchThePlainEquations) {
  for (const CoreType& kind : core_types()) {
    SCOPED_TRACE(kind.name);
    RecurrentCase example(kind);
    const Matrix<const float> output = example.forward();
    for (std::size_t sequence = 0; sequence < kSequences; ++sequence) {
      std::vector<double> state(example.state[sequence].begin(), example.state[sequence].end());
      for (std::size_t row = sequence; row < kRows; row += kSequences) {
        if (example.starts[row] != 0) std::ranges::fill(state, 0);
        plain_step(kind, example, example.input[row], state);
        for (std::size_t i = 0; i < kLayerWidth; ++i) ASSERT_NEAR(output[row][i], state[i], 2e-6);
      }
      for (std::size_t i = 0; i < state.size(); ++i) {
        ASSERT_NEAR(example.final_state[sequence][i], state[i], 2e-6);
      }
    }
  }
}

TEST_P(Layers, CellGradientsMatchFiniteDifferences) {
  for (const CoreType& kind : core_types()) {
    SCOPED_TRACE(kind.name);
    RecurrentCase example(kind);
    const Table<float> direction = random_table(kRows, kLayerWidth, example.random);
    const auto loss = [&] { return dot(example.forward().values(), direction.values()); };
    std::vector<float> gradients(example.layout.size(), 99);
    example.forward();
    const Matrix<float> input_gradient =
        example.layer->backward(example.weights, direction, gradients, InputGradient::kCompute);
    expect_gradient(input_gradient.values(), [&] { return example.input.values(); }, loss);
    expect_weight_gradients(example.layout, example.weights, gradients, loss);
  }
}

TEST_P(Layers, NoGradientCrossesTheEndOfAnEpisode) {
  for (const CoreType& kind : core_types()) {
    SCOPED_TRACE(kind.name);
    RecurrentCase example(kind);
    Table<float> direction(kRows, kLayerWidth);
    std::ranges::fill(direction[6], 1.0F);  // the last step of sequence 0
    std::vector<float> gradients(example.layout.size());
    example.forward();
    const Matrix<float> input_gradient =
        example.layer->backward(example.weights, direction, gradients, InputGradient::kCompute);
    for (std::size_t row = 0; row < kRows; ++row) {
      EXPECT_EQ(dot(input_gradient[row], input_gradient[row]) > 0, row == 4 || row == 6) << row;
    }
  }
}

TEST_P(Layers, MlpGradientsMatchFiniteDifferences) {
  Layout layout;
  Mlp layer("mlp", kInputs, Precision::kF32);
  layer.add(layout, kLayerWidth, Activation::kTanh);
  layer.add(layout, 3, Activation::kRelu);
  layer.add(layout, 2, Activation::kIdentity);
  Weights weights(layout, Random(1));
  Random random(3);
  Table<float> input = random_table(3, kInputs, random);
  const Table<float> direction = random_table(3, 2, random);
  const auto loss = [&] { return dot(layer.forward(weights, input).values(), direction.values()); };
  std::vector<float> gradients(layout.size(), 99);
  Table<float> spent = direction;
  loss();
  const Matrix<float> input_gradient =
      layer.backward(weights, spent, gradients, InputGradient::kCompute);
  expect_gradient(input_gradient.values(), [&] { return input.values(); }, loss);
  expect_weight_gradients(layout, weights, gradients, loss);
}

}  // namespace
}  // namespace peephole::nn
