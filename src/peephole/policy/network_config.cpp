#include "peephole/policy/network_config.h"

#include <algorithm>

#include "peephole/core/error.h"

namespace peephole {
namespace {

constexpr double kWidest = 1 << 20;
constexpr std::size_t kMaxLayers = 64;

/// In the order of MemoryKind, then the one that stands for either of the last two.
std::vector<std::string> memory_kinds() {
  return {"none", "stack", "full", "manual", "linear", "attention", "auto"};
}
/// In the order of nn::Position.
std::vector<std::string> position_kinds() { return {"none", "weights", "code", "moments"}; }

template <typename Kind>
Kind parse(const std::string& name, const std::vector<std::string>& names) {
  return static_cast<Kind>(std::ranges::find(names, name) - names.begin());
}

MemoryKind parse_memory(const std::string& name, bool has_a_map) {
  if (name != "auto") return parse<MemoryKind>(name, memory_kinds());
  return has_a_map ? MemoryKind::kAttention : MemoryKind::kFull;
}

}  // namespace

std::string memory_name(MemoryKind kind) {
  return memory_kinds().at(static_cast<std::size_t>(kind));
}

std::string position_name(nn::Position position) {
  return position_kinds().at(static_cast<std::size_t>(position));
}

std::vector<Setting> network_settings() {
  using enum Setting::Scale;
  return {
      {.key = "memory",
       .initial = "auto",
       .help = "The kind of memory. `auto` is `attention` for images and `full` otherwise.",
       .choices = memory_kinds()},
      {"remember", Integers{},
       "The observation values that `manual` memory reads, counted from 0. With an image, the "
       "patches of the CNN's last map come first, row by row, then the other values.",
       0},
      Setting{"device", "cpu",
              "`cpu` is the library's own backend. `cuda`, or `cuda:N`, is PyTorch on a GPU, and "
              "`torch` "
              "is PyTorch on the CPU."}
          .changes_on_resume(),
      {"net.encoder", "",
       "A PyTorch module of your own in place of the CNN and the flattening, as MODULE:CLASS."},
      Setting{"net.hidden", Integers{64},
              "The widths of the feed-forward branch's layers. `full` memory has no such branch.",
              1, kWidest}
          .tuned_on(kLog),
      Setting{"net.memory", 64, "The width of the recurrent cell.", 1, kWidest}.tuned_on(kLog),
      Setting{.key = "net.cell",
              .initial = "lstm",
              .help = "The recurrent cell.",
              .choices = {"lstm", "gru"}}
          .tuned_on(kChoice),
      Setting{"net.selected", 16, "How many values `linear` memory maps the observation to.", 1,
              kWidest}
          .tuned_on(kLog),
      Setting{"net.stack", 8, "How many observations `stack` memory holds.", 1, 4096}.tuned_on(
          kLog),
      {"net.filters", Integers{32, 64, 64}, "The channels of each layer of the CNN, for images.", 1,
       65536},
      {"net.kernels", Integers{8, 4, 3}, "The side of each of those layers' kernels.", 1, 256},
      {"net.strides", Integers{4, 2, 1}, "Their strides.", 1, 256},
      {"net.share_patches", true,
       "Whether each distinct patch is convolved once. It changes only the speed and the "
       "rounding."},
      Setting{"net.attention_heads", 1,
              "How many weighted sums of the CNN's last map `attention` memory reads.", 1, 256}
          .tuned_on(kLog),
      Setting{"net.attention_units", 64, "The width of the layer that scores positions for it.", 1,
              65536}
          .tuned_on(kLog),
      Setting{
          .key = "net.attention_position",
          .initial = "weights",
          .help =
              "What else the cell gets of each head: its weights; their mean row and column; its "
              "sum again with each vector times its row, and times its column; or nothing, as in "
              "the 2019 paper.",
          .choices = position_kinds()}
          .tuned_on(kChoice),
      Setting{"net.head", Integers{64},
              "The widths of the hidden layers of the policy head, and of the value head.", 1,
              kWidest}
          .tuned_on(kLog),
      Setting{.key = "net.activation",
              .initial = "relu",
              .help = "The activation of all hidden layers.",
              .choices = {"relu", "tanh"}}
          .tuned_on(kChoice),
      Setting{"net.timescale", 8.0,
              "The cell's units start out forgetting over 2 to this many steps. Set it near the "
              "longest "
              "gap to bridge.",
              2, 1e6}
          .tuned_on(kLog),
      Setting{"net.remember_action", false,
              "Whether the cell or the stack also reads the previous action."}
          .tuned_on(kChoice),
      {"net.remember_reward", false,
       "Whether the cell or the stack also reads the previous reward."},
      {"net.normalize", true,
       "Whether Box observations are standardised by their running mean and deviation, and pixels "
       "by the background and contrast of the first rollout. If not, pixels go from 0 to 1."},
      {"net.fill_black", false,
       "Whether a frame that is all black counts as missing, and is shown to the network as bare "
       "background. It needs `net.normalize`."},
      Setting{
          "net.log_deviation", -0.5,
          "The logarithm of the first deviation of Box actions, whose bounds count as -1 and 1.",
          -10, 5}
          .tuned_on(kLinear),
      Setting{.key = "net.precision",
              .initial = "f32",
              .help = "The type of the factors in matrix products. Weights and sums stay f32.",
              .choices = {"f32", "bf16"}}
          .changes_on_resume(),
  };
}

NetworkConfig::NetworkConfig(const Settings& settings, const Spaces& spaces)
    : device(settings.text("device")),
      encoder(settings.text("net.encoder")),
      kind(parse_memory(settings.text("memory"), spaces.pixel_width() > 0 && encoder.empty())),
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
      normalize(settings.flag("net.normalize")),
      fill_black(settings.flag("net.fill_black")),
      cnn{{frames() * spaces.frame().planes, spaces.frame().height, spaces.frame().width},
          settings.sizes("net.filters"),
          settings.sizes("net.kernels"),
          settings.sizes("net.strides"),
          activation,
          settings.flag("net.share_patches")},
      attention{memory, settings.size("net.attention_units"), settings.size("net.attention_heads"),
                parse<nn::Position>(settings.text("net.attention_position"), position_kinds())} {
  const std::size_t layers = cnn.filters.size();
  if (layers < 1 || layers > kMaxLayers || cnn.kernels.size() != layers ||
      cnn.strides.size() != layers) {
    fail(
        "net.filters, net.kernels and net.strides have {}, {} and {} values; each needs one for "
        "every layer, and there can be 1 to {} layers",
        layers, cnn.kernels.size(), cnn.strides.size(), kMaxLayers);
  }
  if (hidden.empty() && cnn.image.planes > 0 && kind != MemoryKind::kFull)
    fail("with an image, net.hidden needs at least one layer");
  if (kind == MemoryKind::kStack && !encoder.empty())
    fail("stack memory cannot follow net.encoder. Stack in the task, or use another kind.");
  if (kind == MemoryKind::kAttention && cnn.image.planes == 0 && encoder.empty()) {
    fail("attention memory needs an image, and the task has {}. Use linear or manual memory.",
         spaces.describe());
  }
  if (std::max(hidden.size(), head.size()) > kMaxLayers) {
    fail("net.hidden has {} layers and net.head {}; the limit is {} each", hidden.size(),
         head.size(), kMaxLayers);
  }
  if (kind == MemoryKind::kManual && remember.empty() && !remember_action && !remember_reward) {
    fail("manual memory needs the observation values to read, as in --remember 0,3-5");
  }
}

}  // namespace peephole
