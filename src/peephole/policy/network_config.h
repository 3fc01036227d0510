#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "peephole/core/settings.h"
#include "peephole/nn/kernels/elementwise.h"
#include "peephole/nn/kernels/gates.h"
#include "peephole/nn/kernels/product.h"

namespace peephole {

enum class MemoryKind : std::uint8_t { kNone, kStack, kFull, kManual, kLinear };

/// `memory`, `remember` and the `net.` settings.
[[nodiscard]] std::vector<Setting> network_settings();

/// Those settings, typed. Their meanings are in the declarations.
struct NetworkConfig {
  explicit NetworkConfig(const Settings& settings);

  [[nodiscard]] bool has_cell() const {
    return kind != MemoryKind::kNone && kind != MemoryKind::kStack;
  }

  MemoryKind kind;
  std::vector<std::size_t> remember;
  std::vector<std::size_t> hidden;
  std::vector<std::size_t> head;
  std::size_t memory;
  std::size_t selected;
  std::size_t stack;
  nn::Cell cell;
  nn::Activation activation;
  nn::Precision precision;
  double timescale;
  float log_deviation;
  bool remember_action;
  bool remember_reward;
  bool normalize;
};

}  // namespace peephole
