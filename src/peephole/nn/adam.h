#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/core/communicator.h"
#include "peephole/core/tensor_file.h"
#include "peephole/nn/kernels/descent.h"
#include "peephole/nn/weights.h"

namespace peephole::nn {

/// Adam with clipping by the global norm. Each worker has a gradient of its own; they are added
/// in a fixed order, so a run repeats bit for bit.
class Adam {
 public:
  Adam(std::size_t size, std::size_t workers, float epsilon);

  /// For `worker` to overwrite before each step.
  [[nodiscard]] std::span<float> gradient(std::size_t worker) { return gradients_[worker]; }

  /// Before a step, adds in the gradients of all the ranks' workers.
  void pool(const Communicator& communicator);

  /// Returns the norm of the summed gradient before clipping. If that is not finite, it changes
  /// nothing. A `max_norm` of 0 turns clipping off.
  double step(Weights& weights, double learning_rate, double max_norm);

  /// For a device that takes the steps itself: it counts one, and gives its constants, unclipped.
  [[nodiscard]] AdamStep next_step(double learning_rate);
  /// The moving averages of the gradient and of its square.
  [[nodiscard]] MirroredArray& means() { return means_; }
  [[nodiscard]] MirroredArray& squares() { return squares_; }

  /// Forgets the averages of these weights, which start anew.
  void forget(const Slot& weights);

  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  std::vector<Buffer<float>> gradients_;
  std::vector<double> square_sums_;
  MirroredArray means_, squares_;
  std::uint64_t steps_ = 0;
  float epsilon_;
};

}  // namespace peephole::nn
