#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "peephole/core/settings.h"
#include "peephole/core/space.h"
#include "peephole/nn/attention.h"
#include "peephole/nn/kernels/gates.h"

namespace peephole {

enum class MemoryKind : std::uint8_t { kNone, kStack, kFull, kManual, kLinear, kAttention };

/// As the `memory` setting spells it.
[[nodiscard]] std::string memory_name(MemoryKind kind);
/// As `net.attention_position` spells it.
[[nodiscard]] std::string position_name(nn::Position position);

/// `device`, `memory`, `remember` and the `net.` settings.
[[nodiscard]] std::vector<Setting> network_settings();

/// Those settings, typed. Their meanings are in the declarations.
struct NetworkConfig {
  /// Throws if the settings do not fit each other or the spaces.
  NetworkConfig(const Settings& settings, const Spaces& spaces);

  /// How many observations the network is given at once.
  [[nodiscard]] std::size_t frames() const { return kind == MemoryKind::kStack ? stack : 1; }

  [[nodiscard]] bool has_cell() const {
    return kind != MemoryKind::kNone && kind != MemoryKind::kStack;
  }

  /// Whether the library's own backend computes it.
  [[nodiscard]] bool native() const { return device == "cpu" && encoder.empty(); }

  std::string device;
  std::string encoder;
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
  bool fill_black;
  /// Its image has no planes if the observation has none.
  nn::Convolutions::Shape cnn;
  nn::Attention::Shape attention;
};

}  // namespace peephole
