#include <gmock/gmock.h>

#include <cmath>

#include "peephole/study/comparison.h"
#include "peephole/study/decoder.h"
#include "peephole/study/episode_trace.h"
#include "test_seed.h"

namespace peephole::study {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using Results = std::vector<double>;

TEST(Bootstrap, CoversTheTrueMeanOfFiveRunsNineTimesInTen) {
  // The range of five values holds the median with the probability 1 - 2 / 32, which is the
  // ceiling.
  Random random(1);
  int covered = 0;
  for (int trial = 0; trial < 100; ++trial) {
    Results runs(5);
    std::ranges::generate(runs, [&] { return 3 + random.normal(); });
    const auto [low, high] = bootstrap_mean(runs).interval;
    covered += low <= 3 && high >= 3 ? 1 : 0;
  }
  EXPECT_GE(covered, 87);
  EXPECT_TRUE(std::isnan(bootstrap_mean(Results{1}).interval[0]));
}

TEST(Bootstrap, AgreesWithTheNormalIntervalOnManyRuns) {
  Results runs(100);
  for (std::size_t run = 0; run < runs.size(); ++run) runs[run] = run % 2 == 0 ? -1 : 1;
  EXPECT_THAT(bootstrap_mean(runs).interval,
              ElementsAre(DoubleNear(-0.2, 0.03), DoubleNear(0.2, 0.03)));
}

TEST(Welch, NeedsMoreOfALeadAmongMoreKinds) {
  // The standard error is sqrt(2 / 3), with 4 degrees of freedom: t tables give 2.776 for one pair
  // and 5.598 for ten, so leads of 2.267 and 4.571.
  const Results second{0, 1, 2};
  const auto above = [&](double lead, std::size_t kinds) {
    return clearly_above(Results{lead, lead + 1, lead + 2}, second, kinds);
  };
  EXPECT_FALSE(above(2.26, 2));
  EXPECT_TRUE(above(2.27, 2));
  EXPECT_FALSE(above(4.56, 5));
  EXPECT_TRUE(above(4.58, 5));
  EXPECT_FALSE(clearly_above(Results{9, 9}, Results{0, 0}, 2));
}

TEST(Bands, InterpolateAndKeepTheLastValueOfARunThatHasEnded) {
  const std::vector<Curve> curves{{{0, 2}, {0, 4}}, {{1, 3}, {10, 20}}};
  const Band band = band_of(curves, 3);
  EXPECT_THAT(band.x, ElementsAre(1, 2, 3));
  EXPECT_THAT(band.mean, ElementsAre(6, 9.5, 12));
  EXPECT_EQ(late_mean({{1, 2, 3, 4}, {0, 0, 1, 2}}), 1.5);
}

TEST(Decoder, LearnsAPictureThatItsInputDecides) {
  Table<float> activations(2000, 2);
  Table<float> shades(2000, 3);
  for (std::size_t row = 0; row < shades.rows(); ++row) {
    activations[row][row % 2] = 1;
    shades[row][row % 2] = 1;
    shades[row][2] = row % 4 < 2 ? 1 : 0;  // which the input says nothing of
  }
  Decoder decoder(activations, shades, 1 + test_seed(), [] {});
  const auto near = [](float shade) { return testing::FloatNear(shade, 0.1F); };
  EXPECT_THAT(decoder.predict(activations)[1], ElementsAre(near(0), near(1), near(0.5)));
  EXPECT_NEAR(excess_cross_entropy(1, 0.5), std::log(2), 1e-4);
  EXPECT_NEAR(excess_cross_entropy(0.3, 0.3), 0, 1e-6);
}

TEST(AttentionMap, TintsOnlyThePatchThatHasTheWeight) {
  const Picture frame = Picture::filled(4, 4, {});
  const std::vector<float> weights{0, 1, 0, 0};
  const Picture shown = with_attention(frame, weights, {{1, 4, 4}, {1}, {2}, {2}});
  for (std::size_t pixel = 0; pixel < 16; ++pixel) {
    EXPECT_EQ(shown.pixels[pixel] != frame.pixels[pixel], pixel / 4 < 2 && pixel % 4 >= 2) << pixel;
  }
}

}  // namespace
}  // namespace peephole::study
