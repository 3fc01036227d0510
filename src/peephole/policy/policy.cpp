#include "peephole/policy/policy.h"

#include <cmath>

#include "peephole/core/error.h"
#include "peephole/core/files.h"
#include "peephole/core/memory.h"
#include "peephole/core/toml.h"

namespace peephole {
namespace {

constexpr const char* kKind = "Peephole policy";
constexpr int kFormat = 1;

const Spaces& validated(const Spaces& spaces) {
  spaces.validate();
  return spaces;  // NOLINT(bugprone-return-const-ref-from-parameter): it is given a member
}

nn::Layout checked_layout(const Spaces& spaces, const NetworkConfig& config,
                          const BackendFactory& foreign) {
  if (config.native() && !nn::supports(config.precision)) {
    fail("this processor cannot multiply in bf16. Use net.precision=f32.");
  }
  nn::Layout layout = make_backend(spaces, config, Backend::Purpose::kActing, foreign)->layout();
  // The weights, and the copy that acting packs.
  require_memory(2.0 * sizeof(float) * static_cast<double>(layout.size()),
                 fmt::format("a network of {} weights", layout.size()),
                 "Lower net.hidden, net.memory, net.head or net.stack.");
  return layout;
}

}  // namespace

Policy::Policy(Spaces spaces, const Settings& settings, std::uint64_t seed, BackendFactory foreign)
    : spaces_(std::move(spaces)),
      config_(settings, validated(spaces_)),
      foreign_(std::move(foreign)),
      layout_(checked_layout(spaces_, config_, foreign_)),
      weights_(layout_, Random(seed)),
      normalizer_(spaces_.value_width()) {
  for (const Setting& setting : network_settings()) {
    if (setting.key == "device") continue;
    settings_.emplace_back(setting.key, setting.key == "memory" ? memory_name(config_.kind)
                                                                : settings.value(setting.key));
  }
}

Policy Policy::load(const std::filesystem::path& path, const std::string& device,
                    const BackendFactory& foreign) {
  const TensorFile file = TensorFile::load(path, kKind, kFormat);
  const std::string& spaces = file.text("spaces");
  const Overrides stored = parse_toml(file.text("network"), file.source());
  Policy policy = [&] {
    try {
      Settings settings(network_settings());
      settings.set(stored);
      settings.set("device", device);
      if (!nn::supports(nn::Precision::kBf16)) settings.set("net.precision", "f32");
      return Policy(Spaces::from_json(spaces), settings, 0, foreign);
    } catch (const Error& error) {
      fail("{}: {}", file.source(), error.what());
    }
  }();
  policy.restore_arrays(file);
  return policy;
}

std::string Policy::bytes() const {
  TensorFile file(kKind, kFormat);
  file.set_text("spaces", spaces_.to_json());
  file.set_text("network", to_toml(settings_));
  save_arrays(file);
  return file.bytes();
}

void Policy::save(const std::filesystem::path& path) const { replace_file(path, bytes()); }

void Policy::save_arrays(TensorFile& file) const {
  for (const nn::Layout::Entry& entry : layout_.entries()) {
    file.append(entry.name, entry.slot.values(weights_.values()), entry.slot.columns);
  }
  normalizer_.save(file, "observations");
}

void Policy::restore_arrays(const TensorFile& file) {
  for (const nn::Layout::Entry& entry : layout_.entries()) {
    const std::span<float> values = entry.slot.values(weights_.change());
    file.read(entry.name, values);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      fail("{}: the array {} holds a NaN or an infinity", file.source(), entry.name);
    }
  }
  normalizer_.restore(file, "observations");
}

void Policy::observe(Matrix<const float> observations, std::span<const std::uint8_t> counted,
                     Matrix<const std::uint8_t> frames, const Communicator& communicator) {
  if (config_.normalize) normalizer_.update_pixels(frames, config_.fill_black, communicator);
  const auto is_real = [](const Part& part) { return part.kind == Part::Kind::kBox; };
  if (config_.normalize && std::ranges::any_of(spaces_.observation, is_real)) {
    normalizer_.update(observations, counted, communicator);
  }
}

}  // namespace peephole
