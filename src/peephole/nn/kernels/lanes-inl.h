// What the Highway kernels share. Highway includes this once for each instruction set, so the
// guard toggles.
#if defined(PEEPHOLE_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PEEPHOLE_LANES_INL_H_
#undef PEEPHOLE_LANES_INL_H_
#else
#define PEEPHOLE_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <span>

#include "peephole/nn/kernels/instruction_set.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `body(d, i)` on whole vectors and then on single lanes, until `count` values are done.
template <typename Body>
HWY_INLINE HWY_FLATTEN void for_lanes(std::size_t count, const Body& body) {
  const hn::ScalableTag<float> whole;
  std::size_t i = 0;
  for (; i + hn::Lanes(whole) <= count; i += hn::Lanes(whole)) body(whole, i);
  for (; i < count; ++i) body(hn::CappedTag<float, 1>(), i);
}

HWY_INLINE float dot(std::span<const float> left, std::span<const float> right) {
  const hn::ScalableTag<float> d;
  auto lanes = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= left.size(); i += hn::Lanes(d)) {
    lanes = hn::MulAdd(hn::LoadU(d, &left[i]), hn::LoadU(d, &right[i]), lanes);
  }
  float sum = hn::GetLane(hn::SumOfLanes(d, lanes));
  for (; i < left.size(); ++i) sum += left[i] * right[i];
  return sum;
}

/// x P(x^2) / Q(x^2), fitted to a relative error of 1e-8 up to 8.4, past which tanh is within
/// 1e-7 of 1. It takes a third of the instructions of Highway's Tanh.
template <typename D, typename V>
HWY_INLINE V fast_tanh(D d, V x) {
  // The order of the arguments lets a NaN through.
  x = hn::Min(hn::Set(d, 8.4F), hn::Max(hn::Set(d, -8.4F), x));
  const V square = hn::Mul(x, x);
  V p = hn::MulAdd(hn::Set(d, 1.452113014e-08F), square, hn::Set(d, 2.142720474e-05F));
  V q = hn::MulAdd(hn::Set(d, 8.246351987e-07F), square, hn::Set(d, 3.366224121e-04F));
  p = hn::MulAdd(p, square, hn::Set(d, 3.544592243e-03F));
  q = hn::MulAdd(q, square, hn::Set(d, 2.606286503e-02F));
  p = hn::MulAdd(p, square, hn::Set(d, 1.342212046e-01F));
  q = hn::MulAdd(q, square, hn::Set(d, 4.675544744e-01F));
  p = hn::MulAdd(p, square, hn::Set(d, 1.0F));
  q = hn::MulAdd(q, square, hn::Set(d, 1.0F));
  return hn::Div(hn::Mul(x, p), q);
}

template <typename D, typename V>
HWY_INLINE V sigmoid(D d, V x) {
  const V half = hn::Set(d, 0.5F);
  return hn::MulAdd(fast_tanh(d, hn::Mul(x, half)), half, half);
}

/// The slopes, from the functions' outputs.
template <typename D, typename V>
HWY_INLINE V tanh_slope(D d, V y) {
  return hn::NegMulAdd(y, y, hn::Set(d, 1.0F));
}
template <typename V>
HWY_INLINE V sigmoid_slope(V y) {
  return hn::NegMulAdd(y, y, y);
}

template <typename D, typename V>
HWY_INLINE void add_to(D d, V addend, float* sum) {
  hn::StoreU(hn::Add(hn::LoadU(d, sum), addend), d, sum);
}

template <typename D>
HWY_INLINE auto sum_at(D d, const float* a, const float* b, const float* c, std::size_t i) {
  return hn::Add(hn::Add(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), hn::LoadU(d, c + i));
}

/// A gate's gradient replaces its value, and counts towards its bias.
template <typename D, typename V>
HWY_INLINE void put_gradient(D d, V gradient, float* gates, float* bias, std::size_t i) {
  hn::StoreU(gradient, d, gates + i);
  add_to(d, gradient, bias + i);
}

}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
