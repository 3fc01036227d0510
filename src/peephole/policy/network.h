#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "peephole/nn/perceptron.h"
#include "peephole/policy/body.h"

namespace peephole {

/// Encoder, body, policy head and value head. It owns scratch space and no weights, so each thread
/// has its own. It allocates on the first pass and when the number of rows changes.
class Network {
 public:
  /// What `explain` looks at, with a row for each row of the inputs.
  struct Insides {
    /// The encoder's.
    Matrix<const float> features;
    /// What the heads read: the cell's output, then the branch's.
    Matrix<const float> summary;
    /// Each head's weight at each position. Empty without attention.
    Matrix<const float> attention;
  };

  /// Views that hold until the next forward pass.
  struct Outputs {
    /// For each row, the parameters of its action Distribution.
    Matrix<const float> parameters;
    std::span<const float> values;
    Insides insides;
  };

  Network(const Spaces& spaces, const NetworkConfig& config);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network() = default;

  [[nodiscard]] const nn::Layout& layout() const { return layout_; }
  [[nodiscard]] std::size_t state_width() const { return body_->state_width(); }
  /// An upper estimate of the scratch space that one row of a forward and backward pass needs.
  [[nodiscard]] double bytes_per_row() const;

  /// `state` has a row for each sequence, and is advanced to the end.
  Outputs forward(const nn::Weights& weights, const Normalizer& normalizer, const Inputs& inputs,
                  Matrix<float> state);
  /// From the gradients of the last outputs, which it spends, to those of all the weights.
  void backward(const nn::Weights& weights, Matrix<float> parameter_gradient,
                std::span<float> value_gradient, std::span<float> gradients);

  void withhold(std::vector<Withheld> withheld) { body_->withhold(std::move(withheld)); }

 private:
  nn::Layout layout_;
  Encoder encoder_;
  std::unique_ptr<Body> body_;
  nn::Perceptron policy_head_, value_head_;
  /// For Box actions: one for each element, whatever the observation.
  nn::Slot log_deviations_;
  Table<float> parameters_, mean_gradient_;
};

}  // namespace peephole
