#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "peephole/nn/attention.h"
#include "peephole/nn/mlp.h"

namespace peephole::nn {

/// A recurrent layer over a batch of sequences, whose state is blanked in place wherever an
/// episode starts. Rows are ordered by time step, then by sequence. The first weights that it adds
/// to a layout are the Linear that reads its input.
class Core {
 public:
  struct Shape {
    /// What the names of its weights start with.
    std::string name;
    std::size_t inputs = 0;
    /// Of its output.
    std::size_t width = 0;
    /// Units start out forgetting over spans spread from 2 to this many steps.
    double timescale = 2;
    Precision precision = Precision::kF32;
    /// If there is one, it writes the first columns of the input step by step, from the core's
    /// last output. It must outlive the core.
    Attention* attention = nullptr;
  };

  Core() = default;
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  /// A state starts with the last output. All 0 is a blank memory.
  [[nodiscard]] virtual std::size_t state_width() const = 0;

  /// From now on, if not null, the input lacks its first columns, which are this CNN's last map. A
  /// backward pass then adds to the map's gradient, and gives none for the input.
  virtual void read_map(Convolutions* map) = 0;

  /// `state` has a row for each sequence, and is advanced to the end. `starts` has a flag for
  /// each row of `input`, which must live until the backward pass.
  virtual Matrix<const float> forward(const Weights& weights, Matrix<const float> input,
                                      std::span<const std::uint8_t> starts,
                                      Matrix<float> state) = 0;
  /// Overwrites its slots of `gradients`. Once for each forward pass.
  virtual Matrix<float> backward(const Weights& weights, Matrix<const float> output_gradient,
                                 std::span<float> gradients, InputGradient wanted) = 0;
};

struct CoreType {
  /// As `net.cell` and a network's spec give it.
  std::string name;
  std::unique_ptr<Core> (*make)(Layout& layout, const Core::Shape& shape);
};

/// Every type of core. The choices of `net.cell`, and the tests of cores, come from this table.
[[nodiscard]] const std::vector<CoreType>& core_types();

}  // namespace peephole::nn
