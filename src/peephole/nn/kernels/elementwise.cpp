#include "peephole/nn/kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

template <Activation kActivation>
void activate_as(const float* bias, Matrix<float> values) {
  for (std::size_t row = 0; row < values.rows(); ++row) {
    float* value = values[row].data();
    for_lanes(values.columns(), [=](auto d, std::size_t i) HWY_ATTR {
      auto x = hn::Add(hn::LoadU(d, value + i), hn::LoadU(d, bias + i));
      if constexpr (kActivation == Activation::kRelu) x = hn::Max(hn::Zero(d), x);
      if constexpr (kActivation == Activation::kTanh) x = fast_tanh(d, x);
      hn::StoreU(x, d, value + i);
    });
  }
}

void activate(Activation activation, std::span<const float> bias, Matrix<float> values) {
  if (activation == Activation::kRelu) {
    activate_as<Activation::kRelu>(bias.data(), values);
  } else if (activation == Activation::kTanh) {
    activate_as<Activation::kTanh>(bias.data(), values);
  } else {
    activate_as<Activation::kIdentity>(bias.data(), values);
  }
}

template <Activation kActivation>
void activate_backward_as(Matrix<const float> outputs, Matrix<float> gradient, float* bias) {
  // The bias gets the sum of a few rows at once, which spares most of its loads and stores.
  const auto take_rows = [=](std::size_t first, auto count) HWY_ATTR {
    const float* output = outputs[first].data();
    float* slope = gradient[first].data();
    for_lanes(outputs.columns(), [=](auto d, std::size_t i) HWY_ATTR {
      auto sum = hn::LoadU(d, bias + i);
      for (std::size_t row = 0; row < count; ++row) {
        [[maybe_unused]] const auto y = hn::LoadU(d, output + (row * outputs.stride()) + i);
        float* const place = slope + (row * gradient.stride()) + i;
        auto g = hn::LoadU(d, place);
        if constexpr (kActivation == Activation::kRelu)
          g = hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), g);
        if constexpr (kActivation == Activation::kTanh) g = hn::Mul(g, tanh_slope(d, y));
        if constexpr (kActivation != Activation::kIdentity) hn::StoreU(g, d, place);
        sum = hn::Add(sum, g);
      }
      hn::StoreU(sum, d, bias + i);
    });
  };
  constexpr std::integral_constant<std::size_t, 4> kAtOnce;
  std::size_t row = 0;
  for (; row + kAtOnce <= outputs.rows(); row += kAtOnce) take_rows(row, kAtOnce);
  for (; row < outputs.rows(); ++row) take_rows(row, std::integral_constant<std::size_t, 1>());
}

void activate_backward(Activation activation, Matrix<const float> outputs, Matrix<float> gradient,
                       std::span<float> bias_gradient) {
  std::fill(bias_gradient.begin(), bias_gradient.end(), 0.0F);
  if (activation == Activation::kRelu) {
    activate_backward_as<Activation::kRelu>(outputs, gradient, bias_gradient.data());
  } else if (activation == Activation::kTanh) {
    activate_backward_as<Activation::kTanh>(outputs, gradient, bias_gradient.data());
  } else {
    activate_backward_as<Activation::kIdentity>(outputs, gradient, bias_gradient.data());
  }
}

void add(std::span<const float> addend, std::span<float> sum) {
  for_lanes(sum.size(),
            [=](auto d, std::size_t i) HWY_ATTR { add_to(d, hn::LoadU(d, &addend[i]), &sum[i]); });
}

void exponentiate(std::span<const float> values, std::span<float> results) {
  for_lanes(values.size(), [=](auto d, std::size_t i) HWY_ATTR {
    const auto least = hn::Set(d, -87.0F);
    const auto x = hn::LoadU(d, &values[i]);
    hn::StoreU(hn::IfThenZeroElse(hn::Lt(x, least), hn::Exp(d, hn::Max(x, least))), d, &results[i]);
  });
}

void standardize(Matrix<const float> values, std::span<const float> means,
                 std::span<const float> scales, float limit, Matrix<float> results) {
  for (std::size_t row = 0; row < values.rows(); ++row) {
    const float* value = values[row].data();
    float* result = results[row].data();
    for_lanes(values.columns(), [=](auto d, std::size_t i) HWY_ATTR {
      const auto x = hn::Mul(hn::Sub(hn::LoadU(d, value + i), hn::LoadU(d, &means[i])),
                             hn::LoadU(d, &scales[i]));
      hn::StoreU(hn::Min(hn::Max(x, hn::Set(d, -limit)), hn::Set(d, limit)), d, result + i);
    });
  }
}

void round_to_bf16(std::span<const float> values, std::span<std::uint16_t> results) {
  for_lanes(values.size(), [=](auto d, std::size_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> words;
    const hn::Rebind<std::uint16_t, decltype(d)> halves;
    const auto bits = hn::BitCast(words, hn::LoadU(d, &values[i]));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::Add(bits, hn::Add(odd, hn::Set(words, 0x7FFF)));
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(rounded)), halves, &results[i]);
  });
}

}  // namespace
}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peephole::nn {

HWY_EXPORT(activate);
HWY_EXPORT(activate_backward);
HWY_EXPORT(add);
HWY_EXPORT(exponentiate);
HWY_EXPORT(standardize);
HWY_EXPORT(round_to_bf16);

void activate(Activation activation, std::span<const float> bias, Matrix<float> values) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, bias, values);
}

void activate_backward(Activation activation, Matrix<const float> outputs, Matrix<float> gradient,
                       std::span<float> bias_gradient) {
  HWY_DYNAMIC_DISPATCH(activate_backward)(activation, outputs, gradient, bias_gradient);
}

void add(std::span<const float> addend, std::span<float> sum) {
  HWY_DYNAMIC_DISPATCH(add)(addend, sum);
}

void exponentiate(std::span<const float> values, std::span<float> results) {
  HWY_DYNAMIC_DISPATCH(exponentiate)(values, results);
}

void standardize(Matrix<const float> values, std::span<const float> means,
                 std::span<const float> scales, float limit, Matrix<float> results) {
  HWY_DYNAMIC_DISPATCH(standardize)(values, means, scales, limit, results);
}

void round_to_bf16(std::span<const float> values, std::span<std::uint16_t> results) {
  HWY_DYNAMIC_DISPATCH(round_to_bf16)(values, results);
}

}  // namespace peephole::nn
#endif
