#include "peephole/policy/network.h"

#include "peephole/nn/kernels/denormals.h"
#include "peephole/policy/distribution.h"

namespace peephole {

Network::Network(const Spaces& spaces, const NetworkConfig& config)
    : encoder_(layout_, spaces, config),
      trunk_(config.has_cell() ? make_recurrent_trunk(layout_, encoder_, config)
                               : make_stack_trunk(layout_, encoder_, config)),
      policy_head_("policy", trunk_->outputs(), config.precision),
      value_head_("value", trunk_->outputs(), config.precision) {
  if (spaces.action.kind == Part::Kind::kBox) {
    log_deviations_ = layout_.add("policy.log_deviation", 1, spaces.action.width(),
                                  nn::constant(config.log_deviation));
  }
  const std::size_t outputs =
      make_distribution(spaces.action)->parameter_width() - log_deviations_.size();
  for (const std::size_t width : config.head) policy_head_.add(layout_, width, config.activation);
  // A small last layer starts the policy out nearly uniform.
  policy_head_.add(layout_, outputs, nn::Activation::kIdentity, 0.01);
  for (const std::size_t width : config.head) value_head_.add(layout_, width, config.activation);
  value_head_.add(layout_, 1, nn::Activation::kIdentity);
}

double Network::bytes_per_row() const {
  // Each matrix has its input and output, their gradients, and rounded or joined copies of them.
  double values = 0;
  for (const nn::Layout::Entry& entry : layout_.entries()) {
    values += 2 * static_cast<double>(entry.slot.rows + entry.slot.columns);
  }
  return (values * sizeof(float)) + encoder_.bytes_per_row() + trunk_->extra_bytes_per_row();
}

Network::Outputs Network::forward(const nn::Weights& weights, const Normalizer& normalizer,
                                  const Inputs& inputs, Matrix<float> state) {
  const nn::FlushDenormals flush;
  const std::size_t rows = inputs.starts.size();
  const Matrix<const float> features = encoder_.forward(weights, normalizer, inputs);
  const Matrix<const float> summary = trunk_->forward(weights, features, inputs, state);
  // A stride of 0 repeats them in every row.
  const Matrix<const float> log_deviations(log_deviations_.values(weights.values()).data(), rows,
                                           log_deviations_.size(), 0);
  return {join_columns(policy_head_.forward(weights, summary), log_deviations, parameters_),
          value_head_.forward(weights, summary).values(),
          {features, summary, trunk_->attention()}};
}

void Network::backward(const nn::Weights& weights, Matrix<float> parameter_gradient,
                       std::span<float> value_gradient, std::span<float> gradients) {
  const nn::FlushDenormals flush;
  const std::size_t rows = parameter_gradient.rows();
  if (const std::size_t width = log_deviations_.size(); width > 0) {
    const std::span<float> sum = log_deviations_.values(gradients);
    std::ranges::fill(sum, 0.0F);
    for (std::size_t row = 0; row < rows; ++row) nn::add(parameter_gradient[row].last(width), sum);
    parameter_gradient = without_gaps(parameter_gradient.slice_columns(0, width), mean_gradient_);
  }
  const Matrix<float> from_policy =
      policy_head_.backward(weights, parameter_gradient, gradients, nn::InputGradient::kCompute);
  const Matrix<float> from_value = value_head_.backward(weights, {value_gradient, rows, 1},
                                                        gradients, nn::InputGradient::kCompute);
  nn::add(from_value.values(), from_policy.values());
  encoder_.clear_gradient();
  trunk_->backward(weights, from_policy, gradients);
  encoder_.backward(weights, gradients);
}

}  // namespace peephole
