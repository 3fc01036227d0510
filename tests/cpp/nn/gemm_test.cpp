#include "peephole/nn/kernels/gemm.h"

#include <sys/time.h>

#include <array>
#include <atomic>
#include <csignal>

#include "finite_differences.h"

namespace peephole::nn {
namespace {

using Form = Gemm::Form;

/// Bounded by the sum of the terms' sizes: each factor in bf16 is off by up to 2^-8 of itself.
void expect_product(Form form, const Table<float>& left, const Table<float>& right,
                    const Table<float>& result, double tolerance) {
  const std::size_t inner = form == Form::kLeftTransposed ? left.rows() : left.columns();
  for (std::size_t row = 0; row < result.rows(); ++row) {
    for (std::size_t column = 0; column < result.columns(); ++column) {
      double sum = 0;
      double size = 0;
      for (std::size_t k = 0; k < inner; ++k) {
        const double a = form == Form::kLeftTransposed ? left[k][row] : left[row][k];
        const double b = form == Form::kRightTransposed ? right[column][k] : right[k][column];
        sum += a * b;
        size += std::abs(a * b);
      }
      ASSERT_NEAR(result[row][column], sum, tolerance * size) << row << ", " << column;
    }
  }
}

void expect_all_products(Precision precision, double tolerance) {
  constexpr std::array<std::array<std::size_t, 3>, 11> kShapes = {{{1, 1, 1},
                                                                   {2, 260, 257},
                                                                   {260, 2, 257},
                                                                   {4, 2100, 5},
                                                                   {1, 7, 70},
                                                                   {33, 1, 5},
                                                                   {9, 37, 1},
                                                                   {5, 3, 2},
                                                                   {35, 67, 19},
                                                                   {64, 64, 64},
                                                                   {3, 1031, 2}}};
  Random random(1);
  for (const Form form : {Form::kPlain, Form::kLeftTransposed, Form::kRightTransposed}) {
    Gemm product(form, precision);
    for (const auto [rows, inner, columns] : kShapes) {
      for (const std::optional<std::uint64_t> version :
           {std::optional<std::uint64_t>(), {1}, {2}}) {
        SCOPED_TRACE(testing::Message() << rows << " x " << inner << " x " << columns);
        const Table<float> left = form == Form::kLeftTransposed ? random_table(inner, rows, random)
                                                                : random_table(rows, inner, random);
        const Table<float> right = form == Form::kRightTransposed
                                       ? random_table(columns, inner, random)
                                       : random_table(inner, columns, random);
        Table<float> result = random_table(rows, columns, random);
        product(left, right, result, version);
        expect_product(form, left, right, result, tolerance);
      }
    }
  }
}

TEST(Gemms, MatchPlainLoopsInF32) { expect_all_products(Precision::kF32, 1e-6); }

TEST(Gemms, OfRandomSmallShapesAddToTheirResult) {
  Random random(2);
  for (int trial = 0; trial < 150; ++trial) {
    const auto form = static_cast<Form>(trial % 3);
    const auto side = [&] { return 1 + random.below(random.chance(0.5) ? 8 : 140); };
    const std::array shape{side(), side(), side()};
    SCOPED_TRACE(testing::Message() << shape[0] << " x " << shape[1] << " x " << shape[2]);
    const std::size_t left_rows = form == Form::kLeftTransposed ? 1 : 0;
    const std::size_t right_rows = form == Form::kRightTransposed ? 2 : 1;
    const Table<float> left = random_table(shape[left_rows], shape[1 - left_rows], random);
    const Table<float> right = random_table(shape[right_rows], shape[3 - right_rows], random);
    Table<float> result(shape[0], shape[2]);
    Gemm product(form, Precision::kF32, /*adds=*/true);
    const auto version = random.chance(0.5) ? std::optional<std::uint64_t>(1) : std::nullopt;
    for (int twice = 0; twice < 2; ++twice) product(left, right, result, version);
    for (float& value : result.values()) value /= 2;
    expect_product(form, left, right, result, 1e-6);
  }
}

std::atomic<std::intptr_t> handlers_frame = 0;

TEST(Gemms, LeaveSignalHandlersOnTheStack) {
  const auto before = std::signal(SIGALRM, [](int /*signal*/) {
    handlers_frame = reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
  });
  Random random(1);
  Gemm product(Form::kLeftTransposed, Precision::kF32);
  for (const std::size_t inner : {64, 96, 700}) {
    // Wide enough to go to oneDNN.
    const Table<float> factor = random_table(inner, 260, random);
    Table<float> result(260, 260);
    for (int signal = 0; signal < 20; ++signal) {
      handlers_frame = 0;
      const itimerval soon{.it_value = {.tv_usec = 200}};
      setitimer(ITIMER_REAL, &soon, nullptr);
      while (handlers_frame == 0) product(factor, factor, result, std::nullopt);
      const auto here = reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
      EXPECT_LT(std::abs(here - handlers_frame), 1 << 20) << inner << " terms";
    }
  }
  std::signal(SIGALRM, before);
}

TEST(Gemms, MatchPlainLoopsInBf16) {
  if (!supports(Precision::kBf16)) GTEST_SKIP() << "this instruction set has no bf16";
  expect_all_products(Precision::kBf16, 0x1p-7);
}

}  // namespace
}  // namespace peephole::nn
