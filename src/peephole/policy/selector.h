#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "peephole/nn/attention.h"
#include "peephole/policy/encoder.h"

namespace peephole {

/// Chooses what the first core reads of the encoder's features. It follows the rules of the layers
/// in nn/.
class Selector {
 public:
  Selector() = default;
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  virtual ~Selector() = default;

  [[nodiscard]] virtual std::size_t outputs() const = 0;
  /// Whether a gradient has any weights to reach through it. If not, it needs no backward pass.
  [[nodiscard]] virtual bool learns() const = 0;
  /// What the core reads step by step, before those outputs. Null if nothing.
  [[nodiscard]] virtual nn::Attention* attention() { return nullptr; }

  virtual Matrix<const float> forward(const nn::Weights& weights, Matrix<const float> features) = 0;
  /// Adds to the encoder's gradient.
  virtual void backward(const nn::Weights& weights, Matrix<const float> output_gradient,
                        std::span<float> gradients) = 0;
};

/// The spec's selector. `encoder` must outlive it, and its weights' names start with `prefix`.
[[nodiscard]] std::unique_ptr<Selector> make_selector(nn::Layout& layout, Encoder& encoder,
                                                      const NetworkConfig& config,
                                                      const std::string& prefix);

/// Whether a selector needs the CNN's last map laid out among the features.
[[nodiscard]] bool reads_flat_map(const Block& selector);

}  // namespace peephole
