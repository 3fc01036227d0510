// The GRU. Its gates lie in the order reset, update, candidate. The reset gate applies after the
// candidate's recurrent product, which `saved` holds.
#include "peephole/nn/cores/gated_core.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/cores/gru.cpp"
#include <hwy/foreach_target.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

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
    const float keep = step.kept(row);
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
    const float keep = step.kept(row);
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

HWY_EXPORT(gru_forward);
HWY_EXPORT(gru_backward);

std::unique_ptr<Core> make_gru(Layout& layout, const Core::Shape& shape) {
  constexpr Gates kGates{.count = 3,
                         .has_cell_state = false,
                         .has_recurrent_gradient = true,
                         .start_biases = [](Matrix<float> biases, std::size_t unit,
                                            float keeping) { biases[1][unit] = keeping; },
                         .forward =
                             [](const GateStep& step, Matrix<const float> product,
                                std::span<const float> bias, const GateOutputs& outputs) {
                               HWY_DYNAMIC_DISPATCH(gru_forward)(step, product, bias, outputs);
                             },
                         .backward =
                             [](const GateStep& step, const GateGradients& gradients) {
                               HWY_DYNAMIC_DISPATCH(gru_backward)(step, gradients);
                             }};
  return make_gated_core(layout, shape, kGates);
}

}  // namespace peephole::nn
#endif
