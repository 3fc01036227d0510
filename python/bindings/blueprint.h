#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "peephole/policy/backend.h"

namespace peephole::python {

/// A network as PyTorch and ONNX need to know it. Other sizes follow from the weights' shapes.
struct Blueprint {
  Blueprint(const Spaces& spaces, const NetworkConfig& config, const Backend& backend);

  std::string memory, cell, activation, position;
  bool bf16, normalize, remember_action, remember_reward;
  /// How many observations are stacked, and the state's width without pixels and the last action.
  std::size_t frames, state_width;
  /// The CNN's input, as planes, height and width. No planes without one.
  std::array<std::size_t, 3> image;
  std::vector<std::size_t> kernels, strides;
  /// The features that `manual` memory reads.
  std::vector<std::size_t> listed;
  /// The offset, rows and columns of each matrix in the flat weights.
  std::map<std::string, std::array<std::size_t, 3>> slots;
};

}  // namespace peephole::python
