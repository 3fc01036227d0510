#include "peephole/nn/kernels/gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/kernels/gates.cpp"
#include <hwy/foreach_target.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

/// 1 where state passes to the next step, 0 where an episode ends.
float kept(const GateStep& step, std::size_t row) {
  return step.next_starts[row] != 0 ? 0.0F : 1.0F;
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

void lstm_forward(const GateStep& step, Matrix<const float> recurrent_product,
                  std::span<const float> bias, const GateOutputs& outputs) {
  const std::size_t width = step.hidden.columns();
  for (std::size_t row = 0; row < step.gates.rows(); ++row) {
    float* gates = step.gates[row].data();
    float* saved = step.saved[row].data();
    const float* recurrent = recurrent_product[row].data();
    const float* cell = step.cell[row].data();
    float* output = outputs.output[row].data();
    float* next_hidden = outputs.next_hidden[row].data();
    float* next_cell = outputs.next_cell[row].data();
    const float keep = kept(step, row);
    // Short loops of independent vectors, so that the processor overlaps their long latencies.
    for (std::size_t first = 0; first < 4 * width; first += width) {
      const bool candidate = first == 2 * width;
      for_lanes(width, [=](auto d, std::size_t i) HWY_ATTR {
        const auto sum = sum_at(d, gates, recurrent, bias.data(), first + i);
        hn::StoreU(candidate ? fast_tanh(d, sum) : sigmoid(d, sum), d, gates + first + i);
      });
    }
    for_lanes(width, [=](auto d, std::size_t i) HWY_ATTR {
      const auto written = hn::Mul(hn::LoadU(d, gates + i), hn::LoadU(d, gates + (2 * width) + i));
      const auto c = hn::MulAdd(hn::LoadU(d, gates + width + i), hn::LoadU(d, cell + i), written);
      const auto squashed = fast_tanh(d, c);
      const auto h = hn::Mul(hn::LoadU(d, gates + (3 * width) + i), squashed);
      hn::StoreU(squashed, d, saved + i);
      hn::StoreU(h, d, output + i);
      hn::StoreU(hn::Mul(h, hn::Set(d, keep)), d, next_hidden + i);
      hn::StoreU(hn::Mul(c, hn::Set(d, keep)), d, next_cell + i);
    });
  }
}

void lstm_backward(const GateStep& step, const GateGradients& gradients) {
  const std::size_t width = step.hidden.columns();
  float* bias = gradients.bias.data();
  for (std::size_t row = 0; row < step.gates.rows(); ++row) {
    float* gates = step.gates[row].data();
    const float* saved = step.saved[row].data();
    const float* cell = step.cell[row].data();
    const float* from_output = gradients.output[row].data();
    const float* from_next = gradients.next_hidden[row].data();
    float* carry = gradients.carry[row].data();
    const float keep = kept(step, row);
    for_lanes(width, [=](auto d, std::size_t i) HWY_ATTR {
      const auto input = hn::LoadU(d, gates + i);
      const auto forget = hn::LoadU(d, gates + width + i);
      const auto candidate = hn::LoadU(d, gates + (2 * width) + i);
      const auto output = hn::LoadU(d, gates + (3 * width) + i);
      const auto squashed = hn::LoadU(d, saved + i);
      const auto dh =
          hn::MulAdd(hn::LoadU(d, from_next + i), hn::Set(d, keep), hn::LoadU(d, from_output + i));
      const auto dc = hn::MulAdd(hn::LoadU(d, carry + i), hn::Set(d, keep),
                                 hn::Mul(hn::Mul(dh, output), tanh_slope(d, squashed)));
      hn::StoreU(hn::Mul(dc, forget), d, carry + i);
      put_gradient(d, hn::Mul(hn::Mul(dc, candidate), sigmoid_slope(input)), gates, bias, i);
      put_gradient(d, hn::Mul(hn::Mul(dc, hn::LoadU(d, cell + i)), sigmoid_slope(forget)), gates,
                   bias, width + i);
      put_gradient(d, hn::Mul(hn::Mul(dc, input), tanh_slope(d, candidate)), gates, bias,
                   (2 * width) + i);
      put_gradient(d, hn::Mul(hn::Mul(dh, squashed), sigmoid_slope(output)), gates, bias,
                   (3 * width) + i);
    });
  }
}

void gru_forward(const GateStep& step, Matrix<const float> recurrent_product,
                 std::span<const float> bias, const GateOutputs& outputs) {
  const std::size_t width = step.hidden.columns();
  for (std::size_t row = 0; row < step.gates.rows(); ++row) {
    float* gates = step.gates[row].data();
    float* saved = step.saved[row].data();
    const float* recurrent = recurrent_product[row].data();
    const float* hidden = step.hidden[row].data();
    float* output = outputs.output[row].data();
    float* next_hidden = outputs.next_hidden[row].data();
    const float keep = kept(step, row);
    for_lanes(2 * width, [=](auto d, std::size_t i) HWY_ATTR {
      hn::StoreU(sigmoid(d, sum_at(d, gates, recurrent, bias.data(), i)), d, gates + i);
    });
    for_lanes(width, [=](auto d, std::size_t i) HWY_ATTR {
      const std::size_t at = (2 * width) + i;
      const auto remembered = hn::LoadU(d, recurrent + at);
      const auto fresh = hn::Add(hn::LoadU(d, gates + at), hn::LoadU(d, &bias[at]));
      const auto candidate = fast_tanh(d, hn::MulAdd(hn::LoadU(d, gates + i), remembered, fresh));
      const auto h = hn::MulAdd(hn::LoadU(d, gates + width + i),
                                hn::Sub(hn::LoadU(d, hidden + i), candidate), candidate);
      hn::StoreU(candidate, d, gates + at);
      hn::StoreU(remembered, d, saved + i);
      hn::StoreU(h, d, output + i);
      hn::StoreU(hn::Mul(h, hn::Set(d, keep)), d, next_hidden + i);
    });
  }
}

void gru_backward(const GateStep& step, const GateGradients& gradients) {
  const std::size_t width = step.hidden.columns();
  float* bias = gradients.bias.data();
  for (std::size_t row = 0; row < step.gates.rows(); ++row) {
    float* gates = step.gates[row].data();
    const float* saved = step.saved[row].data();
    const float* hidden = step.hidden[row].data();
    const float* from_output = gradients.output[row].data();
    const float* from_next = gradients.next_hidden[row].data();
    float* carry = gradients.carry[row].data();
    float* recurrent = gradients.recurrent_product[row].data();
    const float keep = kept(step, row);
    for_lanes(width, [=](auto d, std::size_t i) HWY_ATTR {
      const auto reset = hn::LoadU(d, gates + i);
      const auto update = hn::LoadU(d, gates + width + i);
      const auto candidate = hn::LoadU(d, gates + (2 * width) + i);
      const auto dh = hn::MulAdd(hn::Add(hn::LoadU(d, from_next + i), hn::LoadU(d, carry + i)),
                                 hn::Set(d, keep), hn::LoadU(d, from_output + i));
      const auto d_candidate = hn::Mul(hn::NegMulAdd(dh, update, dh), tanh_slope(d, candidate));
      const auto d_update =
          hn::Mul(hn::Mul(dh, hn::Sub(hn::LoadU(d, hidden + i), candidate)), sigmoid_slope(update));
      const auto d_reset =
          hn::Mul(hn::Mul(d_candidate, hn::LoadU(d, saved + i)), sigmoid_slope(reset));
      hn::StoreU(hn::Mul(dh, update), d, carry + i);
      put_gradient(d, d_reset, gates, bias, i);
      put_gradient(d, d_update, gates, bias, width + i);
      put_gradient(d, d_candidate, gates, bias, (2 * width) + i);
      hn::StoreU(d_reset, d, recurrent + i);
      hn::StoreU(d_update, d, recurrent + width + i);
      hn::StoreU(hn::Mul(d_candidate, reset), d, recurrent + (2 * width) + i);
    });
  }
}

}  // namespace
}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peephole::nn {

HWY_EXPORT(lstm_forward);
HWY_EXPORT(lstm_backward);
HWY_EXPORT(gru_forward);
HWY_EXPORT(gru_backward);

void gates_forward(Cell cell, const GateStep& step, Matrix<const float> recurrent_product,
                   std::span<const float> bias, const GateOutputs& outputs) {
  const auto kernel =
      cell == Cell::kLstm ? HWY_DYNAMIC_DISPATCH(lstm_forward) : HWY_DYNAMIC_DISPATCH(gru_forward);
  kernel(step, recurrent_product, bias, outputs);
}

void gates_backward(Cell cell, const GateStep& step, const GateGradients& gradients) {
  const auto kernel = cell == Cell::kLstm ? HWY_DYNAMIC_DISPATCH(lstm_backward)
                                          : HWY_DYNAMIC_DISPATCH(gru_backward);
  kernel(step, gradients);
}

}  // namespace peephole::nn
#endif
