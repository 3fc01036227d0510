#include <gtest/gtest.h>

#include <cmath>

#include "peephole/refine/task_features.h"
#include "peephole/refine/trees/dynamics.h"
#include "peephole/refine/trees/fitter.h"
#include "peephole/refine/trees/trial.h"

namespace peephole::refine::trees {
namespace {

/// Rows of two values, each one of 0.05, 0.15 and so on, with random costs for three actions.
struct Costs {
  explicit Costs(Random& random) {
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      for (float& value : rows[row]) value = (static_cast<float>(random.below(10)) + 0.5F) / 10;
      for (float& cost : costs[row]) cost = static_cast<float>(random.uniform());
    }
    vocabulary.choose_candidates(rows, {true, true}, {});
  }

  [[nodiscard]] double of(const Tree& tree) const {
    double sum = 0;
    for (std::size_t row = 0; row < rows.rows(); ++row) sum += costs[row][tree.act(rows[row])];
    return sum;
  }

  Table<float> rows{60, 2};
  Table<float> costs{60, 3};
  Vocabulary vocabulary{{{.name = "a"}, {.name = "b"}}, action_feature(kActions, 0)};
  static inline const std::vector<std::string> kActions{"x", "y", "z"};
};

TEST(Fitter, FindsTheStumpThatEnumerationFinds) {
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Costs data(random);
    double least = HUGE_VAL;
    for (std::uint32_t choice = 0; choice < 2 * 10 * 9; ++choice) {
      const Cut cut{{choice / 90}, (choice / 9 % 10) * 0.1};
      least = std::min(least, data.of(Tree::split(cut, {choice % 3}, {choice / 3 % 3})));
    }
    const BinnedRows table(data.rows, std::vector<Column>{{0}, {1}}, data.vocabulary);
    const Limits limits{.max_leaves = 2};
    Fitter fitter(table, data.costs, data.vocabulary, limits, random);
    Tree tree = fitter.fit({}, {2}, 1e6);
    for (int again = 0; again < 5; ++again) tree = fitter.fit(tree, {2}, 1e6);
    EXPECT_NEAR(data.of(tree), least, 1e-4) << trial;
  }
}

TEST(Thresholds, HaveTheFewestDigits) {
  EXPECT_EQ(roundest(-0.3, 0.2), 0);
  EXPECT_DOUBLE_EQ(roundest(0.361, 0.379), 0.37);
  EXPECT_DOUBLE_EQ(roundest(1001.21, 1001.38), 1001.3);
}

TEST(Dynamics, ValueIsTheSumOverTheHorizon) {
  // Action 0 pays 1 and stays with probability 1/2. Action 1 pays 1.5 and ends.
  const Dynamics dynamics{.actions = 2,
                          .moves = {{1, 0, 1}, {1.5, 1, 1}},
                          .links = {{0, 0.5F}},
                          .starts = {{0, 1}},
                          .horizon = 3};
  EXPECT_DOUBLE_EQ(dynamics.value(std::vector<std::uint32_t>{0}), 1.75);
  EXPECT_DOUBLE_EQ(dynamics.value(std::vector<std::uint32_t>{1}), 1.5);
  std::vector<double> values(1);
  EXPECT_NEAR(dynamics.action_values(0.9, values, 1000)[0][0], 1 / 0.55, 1e-3);
}

TEST(Estimate, HasTheStandardErrorOfTheMean) {
  const Estimate found = estimate_of(std::vector<double>{1, 2, 3, 6});
  EXPECT_EQ(found.mean, 3);
  EXPECT_DOUBLE_EQ(found.error, std::sqrt(14.0 / 3 / 4));
}

}  // namespace
}  // namespace peephole::refine::trees
