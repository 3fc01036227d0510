#include "peephole/nn/kernels/descent.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/kernels/descent.cpp"
#include <hwy/foreach_target.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

double sum_of_squares(std::span<const float> values) { return dot(values, values); }

void adam_update(const AdamStep& step, std::span<const float> gradient, std::span<float> means,
                 std::span<float> squares, std::span<float> weights) {
  for_lanes(weights.size(), [=](auto d, std::size_t i) HWY_ATTR {
    const auto g = hn::Mul(hn::LoadU(d, &gradient[i]), hn::Set(d, step.gradient_scale));
    const auto mean = hn::MulAdd(hn::Set(d, step.beta1), hn::LoadU(d, &means[i]),
                                 hn::Mul(hn::Set(d, 1 - step.beta1), g));
    const auto square = hn::MulAdd(hn::Set(d, step.beta2), hn::LoadU(d, &squares[i]),
                                   hn::Mul(hn::Set(d, 1 - step.beta2), hn::Mul(g, g)));
    const auto spread = hn::Add(hn::Sqrt(hn::Mul(square, hn::Set(d, step.square_correction))),
                                hn::Set(d, step.epsilon));
    hn::StoreU(mean, d, &means[i]);
    hn::StoreU(square, d, &squares[i]);
    hn::StoreU(
        hn::NegMulAdd(hn::Set(d, step.rate), hn::Div(mean, spread), hn::LoadU(d, &weights[i])), d,
        &weights[i]);
  });
}

}  // namespace
}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peephole::nn {

HWY_EXPORT(sum_of_squares);
HWY_EXPORT(adam_update);

double sum_of_squares(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(sum_of_squares)(values);
}

void adam_update(const AdamStep& step, std::span<const float> gradient, std::span<float> means,
                 std::span<float> squares, std::span<float> weights) {
  HWY_DYNAMIC_DISPATCH(adam_update)(step, gradient, means, squares, weights);
}

}  // namespace peephole::nn
#endif
