// The LSTM. Its gates lie in the order input, forget, candidate, output, and `saved` holds the
// tanh of its cell state.
#include "peephole/nn/cores/gated_core.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/cores/lstm.cpp"
#include <hwy/foreach_target.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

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
    const float keep = step.kept(row);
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
    const float keep = step.kept(row);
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

}  // namespace
}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peephole::nn {

HWY_EXPORT(lstm_forward);
HWY_EXPORT(lstm_backward);

std::unique_ptr<Core> make_lstm(Layout& layout, const Core::Shape& shape) {
  constexpr Gates kGates{.count = 4,
                         .has_cell_state = true,
                         .has_recurrent_gradient = false,
                         .start_biases =
                             [](Matrix<float> biases, std::size_t unit, float keeping) {
                               biases[0][unit] = -keeping;
                               biases[1][unit] = keeping;
                             },
                         .forward =
                             [](const GateStep& step, Matrix<const float> product,
                                std::span<const float> bias, const GateOutputs& outputs) {
                               HWY_DYNAMIC_DISPATCH(lstm_forward)(step, product, bias, outputs);
                             },
                         .backward =
                             [](const GateStep& step, const GateGradients& gradients) {
                               HWY_DYNAMIC_DISPATCH(lstm_backward)(step, gradients);
                             }};
  return make_gated_core(layout, shape, kGates);
}

}  // namespace peephole::nn
#endif
