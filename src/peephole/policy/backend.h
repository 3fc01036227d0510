#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "peephole/nn/weights.h"
#include "peephole/old_names.h"
#include "peephole/policy/trunk.h"

namespace peephole {

/// What `explain` looks at, with a row for each row of the inputs.
struct Activations {
  /// The encoder's.
  Matrix<const float> features;
  /// What the policy head reads: the last cell's output, then the branch's, then any slots.
  Matrix<const float> summary;
  /// Each head's weight at each position. Empty without attention.
  Matrix<const float> attention;
};

/// A backend for acting is never asked for a backward pass.
enum class BackendPurpose : std::uint8_t { kActing, kLearning };

/// What computes a policy's outputs and gradients: the library's own Network, or another library.
/// It owns scratch space and no weights, so each thread has its own.
class Backend : public old_names::OfBackend<Backend> {
 public:
  using Purpose = BackendPurpose;

  /// Views that hold until the next forward pass.
  struct Outputs {
    /// For each row, the parameters of its action Distribution.
    Matrix<const float> parameters;
    std::span<const float> values;
    Activations insides;
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual const nn::Layout& layout() const = 0;
  [[nodiscard]] virtual std::size_t state_width() const = 0;
  /// An upper estimate of the scratch space that one row of a forward and backward pass needs.
  [[nodiscard]] virtual double bytes_per_row() const = 0;

  /// `state` has a row for each sequence, and is advanced to the end.
  virtual Outputs forward(const nn::Weights& weights, const Normalizer& normalizer,
                          const Inputs& inputs, Matrix<float> state) = 0;
  /// From the gradients of the last outputs, which it spends, to those of all the weights.
  virtual void backward(const nn::Weights& weights, Matrix<float> parameter_gradient,
                        std::span<float> value_gradient, std::span<float> gradients) = 0;

  /// From now on, the memory does not get these features. By default it throws, unless there
  /// are none.
  virtual void ablate(std::vector<AblatedFeature> ablated);
};

/// Makes the backend of a network that is not `native()`.
using BackendFactory =
    std::function<std::unique_ptr<Backend>(const Spaces&, const NetworkConfig&, Backend::Purpose)>;

/// A Network if the config is native, and otherwise what `foreign` makes. Throws if that is empty.
[[nodiscard]] std::unique_ptr<Backend> make_backend(const Spaces& spaces,
                                                    const NetworkConfig& config,
                                                    Backend::Purpose purpose,
                                                    const BackendFactory& foreign);

}  // namespace peephole
