#include <gmock/gmock.h>

#include <numeric>

#include "finite_differences.h"
#include "instruction_sets.h"
#include "peephole/nn/attention.h"
#include "peephole/nn/kernels/lookup.h"

namespace peephole::nn {
namespace {

using Pixels = Table<std::uint8_t>;

constexpr ImageShape kImage{2, 29, 34};

Pixels blank(std::size_t count) { return {count, kImage.size()}; }

Pixels noise(std::size_t count) {
  Random random(1);
  Pixels pixels = blank(count);
  for (std::uint8_t& pixel : pixels.values()) pixel = static_cast<std::uint8_t>(random.below(256));
  return pixels;
}

/// A wall, and a ball and a bat at random places.
Pixels game(std::size_t count) {
  Random random(2);
  Pixels pixels = blank(count);
  for (std::size_t image = 0; image < count; ++image) {
    std::ranges::fill(pixels[image], 87);
    std::ranges::fill(pixels[image].first(2 * kImage.width), 236);
    pixels[image][random.below(kImage.size())] = 255;
    std::ranges::fill(pixels[image].subspan(random.below(kImage.size() - 4), 4), 147);
  }
  return pixels;
}

struct Cnn {
  Cnn(std::size_t kernel, bool share, Precision precision = Precision::kF32)
      : shape{kImage, {19, 5, 17}, {kernel, 3, 2}, {3, 2, 1}, Activation::kTanh, share},
        layer(layout, "cnn", shape, precision),
        weights(layout, Random(3)),
        gradients(layout.size(), 99) {
    Random random(4);
    for (float& weight : weights.change()) weight += static_cast<float>(random.normal() / 50);
  }

  /// Forward, and backward from a fixed direction.
  void run(const Pixels& pixels) {
    layer.forward(weights, pixels);
    map.reshape(pixels.rows(), layer.window().positions() * layer.channels());
    gather(layer.vectors(), layer.numbers(), map);
    Random random(5);
    layer.clear_gradient();
    scatter_add(random_table(map.rows(), map.columns(), random), layer.numbers(), layer.gradient());
    layer.backward(weights, gradients);
  }

  /// One output by the definition of a convolution. Weights lie by plane, row and column in the
  /// first layer, and by row, column and channel after it.
  [[nodiscard]] double plain(std::span<const std::uint8_t> image, std::size_t depth, std::size_t y,
                             std::size_t x, std::size_t filter) const {
    const auto matrix = layout.entries()[2 * depth].slot.matrix(weights.values());
    const std::size_t kernel = shape.kernels[depth];
    const std::size_t channels = matrix.rows() / (kernel * kernel);
    double sum = layout.entries()[(2 * depth) + 1].slot.values(weights.values())[filter];
    for (std::size_t cell = 0; cell < kernel * kernel; ++cell) {
      const std::size_t row = (y * shape.strides[depth]) + (cell / kernel);
      const std::size_t column = (x * shape.strides[depth]) + (cell % kernel);
      for (std::size_t c = 0; c < channels; ++c) {
        sum +=
            depth == 0
                ? matrix[(c * kernel * kernel) + cell][filter] *
                      (image[(((c * kImage.height) + row) * kImage.width) + column] / 255.0)
                : matrix[(cell * channels) + c][filter] * plain(image, depth - 1, row, column, c);
      }
    }
    return std::tanh(sum);
  }

  Convolutions::Shape shape;
  Layout layout;
  Convolutions layer;
  Weights weights;
  std::vector<float> gradients;
  Table<float> map;
};

void expect_close(std::span<const float> actual, std::span<const float> expected, double share) {
  const float largest =
      std::abs(std::ranges::max(expected, {}, [](float x) { return std::abs(x); }));
  for (std::size_t i = 0; i < expected.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], share * largest) << i;
}

void expect_same(const Cnn& actual, const Cnn& expected, double share) {
  expect_close(actual.map.values(), expected.map.values(), share);
  for (const Layout::Entry& entry : expected.layout.entries()) {
    SCOPED_TRACE(entry.name);
    expect_close(entry.slot.values(std::span(actual.gradients)),
                 entry.slot.values(std::span(expected.gradients)), share);
  }
}

using Images = OnEachInstructionSet;
INSTANTIATE_TEST_SUITE_P(All, Images, Images::all(), Images::name);

TEST_P(Images, SharedPatchesEqualTheDensePathInOutputsAndGradients) {
  for (const std::size_t kernel : {3, 8, 11}) {
    Cnn shared(kernel, true);
    Cnn dense(kernel, false);
    for (const Pixels& pixels : {noise(11), game(35), blank(3)}) {
      shared.run(pixels);
      dense.run(pixels);
      expect_same(shared, dense, 2e-5);
    }
  }
}

TEST(Convolutions, MatchTheDefinition) {
  for (const std::size_t kernel : {3, 8, 11}) {
    Cnn cnn(kernel, true);
    const Pixels pixels = noise(2);
    cnn.run(pixels);
    const Window& window = cnn.layer.window();
    for (const std::size_t i : {std::size_t{0}, cnn.map.columns() / 2, cnn.map.columns() - 1}) {
      const std::size_t position = i / 17;
      EXPECT_NEAR(cnn.map[1][i],
                  cnn.plain(pixels[1], 2, position / window.width, position % window.width, i % 17),
                  1e-5);
    }
  }
}

TEST(Convolutions, InBf16StayNearF32) {
  if (!supports(Precision::kBf16)) GTEST_SKIP() << "this processor has no bf16";
  Cnn rounded(8, true, Precision::kBf16);
  Cnn exact(8, false);
  rounded.run(game(35));
  exact.run(game(35));
  expect_same(rounded, exact, 0.03);
}

TEST(Patches, AreCountedByContentAndLeftUnsharedOnNoise) {
  Patches patches({1, 4, 6}, {{2, 2, 2, 3}, {2, 1, 1, 2}}, true);
  Pixels pixels(2, 24);
  patches.find(pixels);
  EXPECT_EQ(patches.count(0), 1);
  EXPECT_EQ(patches.count(1), 1);
  pixels[0][0] = pixels[1][2] = 9;  // the same patch, one place further on
  patches.find(pixels);
  EXPECT_EQ(patches.count(0), 2);
  EXPECT_EQ(patches.count(1), 3);  // with the dot on the left, with none, with it on the right
  EXPECT_EQ(patches.numbers(1)[0][0], patches.numbers(1)[1][1]);

  Cnn cnn(8, true);
  Pixels camera = noise(10);
  std::ranges::copy(camera[0], camera[9].begin());
  cnn.run(camera);
  EXPECT_EQ(cnn.layer.patches().count(0), 10 * cnn.layer.patches().window(0).positions());
}

TEST(PatchTable, TellsApartRecordsWhoseHashesCollide) {
  // Among 300,000 hashes of 32 bits, about ten pairs are equal.
  constexpr std::uint32_t kCount = 300'000;
  PatchTable<std::uint64_t> table;
  table.clear(1, kCount);
  Random random(1);
  for (std::uint32_t i = 0; i < kCount; ++i) {
    table.next()[0] = random.next();
    table.find_or_add();
  }
  EXPECT_EQ(table.size(), kCount);
}

TEST_P(Images, AttentionMatchesThePapersEquations) {
  constexpr std::size_t kUnits = 21;
  Cnn cnn(8, true);
  Attention attention(cnn.layout, "attention", cnn.layer, {3, kUnits, 2, Position::kCode},
                      Precision::kF32);
  const Weights weights(cnn.layout, Random(6));
  const auto matrix = [&](std::size_t index) {
    return cnn.layout.entries()[6 + index].slot.matrix(weights.values());
  };
  Random random(7);
  const Table<float> hidden = random_table(1, 3, random);
  Table<float> output(1, attention.outputs());
  cnn.layer.forward(weights, noise(1));
  attention.begin(weights, output);
  attention.read(weights, 0, hidden);

  // The second head, on a map of 2 x 3 whose six vectors all differ.
  const Matrix<const float> vectors = cnn.layer.vectors();
  std::vector<double> shares(6);
  for (std::size_t position = 0; position < 6; ++position) {
    double score = 0;
    for (std::size_t unit = 0; unit < kUnits; ++unit) {
      double sum = matrix(2)[0][unit];
      for (std::size_t c = 0; c < 17; ++c) sum += vectors[position][c] * matrix(0)[c][unit];
      for (std::size_t k = 0; k < 3; ++k) sum += hidden[0][k] * matrix(1)[k][unit];
      score += matrix(3)[1][unit] * std::tanh(sum);
    }
    shares[position] = std::exp(score);
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (std::size_t c = 0; c < 17; ++c) {
    double sum = 0;
    for (std::size_t position = 0; position < 6; ++position)
      sum += shares[position] * vectors[position][c];
    EXPECT_NEAR(output[0][17 + c], sum / total, 1e-5);
  }
  EXPECT_NEAR(output[0][36], (2 * (shares[3] + shares[4] + shares[5]) / total) - 1, 1e-5);
  EXPECT_NEAR(output[0][37], (shares[2] + shares[5] - shares[0] - shares[3]) / total, 1e-5);
}

TEST_P(Images, MomentsSayWhereEachChannelLies) {
  const std::vector<float> vectors = {0, 0, 3, 0, 0, 5};  // blank, and two objects
  const std::vector<std::uint32_t> numbers = {1, 0, 0, 2};
  const std::vector<float> rows_and_columns = {-1, -1, 1, 1, -2, 2, -2, 2};
  const std::vector<float> weights = {0.5, 0.125, 0.125, 0.25};
  Table<float> moments(1, 4);
  take_moments({.vectors = {vectors, 3, 2}, .numbers = numbers}, {rows_and_columns, 2, 4},
               {weights, 1, 4}, moments);
  EXPECT_THAT(moments[0], testing::ElementsAre(-1.5, 1.25, -3, 2.5));
}

}  // namespace
}  // namespace peephole::nn
