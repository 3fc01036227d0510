#include "peephole/policy/network_config.h"

#include <algorithm>

#include "peephole/core/error.h"

namespace peephole {
namespace {

constexpr double kWidest = 1 << 20;
constexpr std::size_t kMostLayers = 64;

/// In the order of MemoryKind.
std::vector<std::string> memory_kinds() { return {"none", "stack", "full", "manual", "linear"}; }

MemoryKind parse_kind(const std::string& name) {
  const std::vector<std::string> names = memory_kinds();
  return static_cast<MemoryKind>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

std::vector<Setting> network_settings() {
  return {
      {.key = "memory",
       .initial = "linear",
       .help = "The kind of memory.",
       .choices = memory_kinds()},
      {"remember", Integers{}, "The observation values that `manual` memory reads, counted from 0.",
       0},
      {"net.hidden", Integers{64},
       "The widths of the feed-forward branch's layers. `full` memory has no such branch.", 1,
       kWidest},
      {"net.memory", 64, "The width of the recurrent cell.", 1, kWidest},
      {.key = "net.cell",
       .initial = "lstm",
       .help = "The recurrent cell.",
       .choices = {"lstm", "gru"}},
      {"net.selected", 16, "How many values `linear` memory maps the observation to.", 1, kWidest},
      {"net.stack", 8, "How many observations `stack` memory holds.", 1, 4096},
      {"net.head", Integers{64},
       "The widths of the hidden layers of the policy head, and of the value head.", 1, kWidest},
      {.key = "net.activation",
       .initial = "relu",
       .help = "The activation of all hidden layers.",
       .choices = {"relu", "tanh"}},
      {"net.timescale", 8.0,
       "The cell's units start out forgetting over 2 to this many steps. Set it near the longest "
       "gap to bridge.",
       2, 1e6},
      {"net.remember_action", false,
       "Whether the cell or the stack also reads the previous action."},
      {"net.remember_reward", false,
       "Whether the cell or the stack also reads the previous reward."},
      {"net.normalize", true,
       "Whether Box observations are standardised by their running mean and deviation."},
      {"net.log_deviation", -0.5,
       "The logarithm of the first deviation of Box actions, whose bounds count as -1 and 1.", -10,
       5},
      {.key = "net.precision",
       .initial = "f32",
       .help = "The type of the factors in matrix products. Weights and sums stay f32.",
       .choices = {"f32", "bf16"}},
  };
}

NetworkConfig::NetworkConfig(const Settings& settings)
    : kind(parse_kind(settings.text("memory"))),
      remember(settings.sizes("remember")),
      hidden(settings.sizes("net.hidden")),
      head(settings.sizes("net.head")),
      memory(settings.size("net.memory")),
      selected(settings.size("net.selected")),
      stack(settings.size("net.stack")),
      cell(settings.text("net.cell") == "gru" ? nn::Cell::kGru : nn::Cell::kLstm),
      activation(settings.text("net.activation") == "tanh" ? nn::Activation::kTanh
                                                           : nn::Activation::kRelu),
      precision(settings.text("net.precision") == "bf16" ? nn::Precision::kBf16
                                                         : nn::Precision::kF32),
      timescale(settings.real("net.timescale")),
      log_deviation(static_cast<float>(settings.real("net.log_deviation"))),
      remember_action(kind != MemoryKind::kNone && settings.flag("net.remember_action")),
      remember_reward(kind != MemoryKind::kNone && settings.flag("net.remember_reward")),
      normalize(settings.flag("net.normalize")) {
  if (std::max(hidden.size(), head.size()) > kMostLayers) {
    fail("net.hidden has {} layers and net.head {}; the limit is {} each", hidden.size(),
         head.size(), kMostLayers);
  }
  if (kind == MemoryKind::kManual && remember.empty() && !remember_action && !remember_reward) {
    fail("manual memory needs the observation values to read, as in --remember 0,3-5");
  }
}

}  // namespace peephole
