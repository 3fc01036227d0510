#pragma once

// The fields of release 0.1's NetworkConfig, which its spec has replaced. See old_names.h.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "peephole/nn/attention.h"
#include "peephole/nn/mlp.h"
#include "peephole/policy/network_spec.h"

namespace peephole::nn {

enum class Cell : std::uint8_t { kLstm, kGru, kOther };

}  // namespace peephole::nn

namespace peephole {

[[nodiscard]] inline std::string position_name(nn::Position position) {
  return std::string(nn::kPositionNames.at(static_cast<std::size_t>(position)));
}

}  // namespace peephole

namespace peephole::old_names {

/// To be read: changing one does not change the network.
struct OfNetworkConfig {
  [[nodiscard]] std::size_t frames() const { return frames_; }
  [[nodiscard]] bool has_cell() const { return has_cell_; }

  std::vector<std::size_t> remember, hidden, head;
  std::size_t memory = 0, selected = 0, stack = 0;
  nn::Cell cell = nn::Cell::kOther;
  nn::Activation activation = nn::Activation::kRelu;
  double timescale = 0;
  bool remember_action = false, remember_reward = false, normalize = false, fill_black = false;
  nn::Convolutions::Shape cnn;
  nn::Attention::Shape attention;

 protected:
  void fill_old_fields(const Settings& settings, const Spaces& spaces, const NetworkSpec& spec) {
    frames_ = spec.input.frames;
    has_cell_ = !spec.cores.empty();
    remember = settings.sizes("remember");
    hidden = settings.sizes("net.hidden");
    head = settings.sizes("net.head");
    memory = settings.size("net.memory");
    selected = settings.size("net.selected");
    stack = settings.size("net.stack");
    if (settings.text("net.cell") == "lstm") cell = nn::Cell::kLstm;
    if (settings.text("net.cell") == "gru") cell = nn::Cell::kGru;
    activation = nn::activation_named(settings.text("net.activation"));
    timescale = settings.real("net.timescale");
    remember_action = spec.input.previous_action;
    remember_reward = spec.input.previous_reward;
    normalize = spec.input.normalize;
    fill_black = spec.input.fill_black;
    cnn = {{frames_ * spaces.frame().planes, spaces.frame().height, spaces.frame().width},
           settings.sizes("net.filters"),
           settings.sizes("net.kernels"),
           settings.sizes("net.strides"),
           activation,
           settings.flag("net.share_patches")};
    attention = {memory, settings.size("net.attention_units"), settings.size("net.attention_heads"),
                 nn::position_named(settings.text("net.attention_position"))};
  }

 private:
  std::size_t frames_ = 1;
  bool has_cell_ = false;
};

}  // namespace peephole::old_names
