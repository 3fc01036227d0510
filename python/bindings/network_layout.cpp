#include "network_layout.h"

#include "bindings.h"

namespace peephole::python {

NetworkLayout::NetworkLayout(const Spaces& spaces, const NetworkConfig& config,
                             const Backend& backend)
    : spec(config.spec.to_json()),
      bf16(config.precision == nn::Precision::kBf16),
      state_width(backend.state_width()) {
  if (const auto cnn = cnn_shape(spaces, config))
    image = {cnn->image.planes, cnn->image.height, cnn->image.width};
  for (const auto& [name, slot, initializer, spare_rows] : backend.layout().entries()) {
    slots[name] = {slot.offset, slot.rows, slot.columns};
  }
  nn::Layout unused;
  encoder = std::make_shared<const Encoder>(unused, spaces, config);
}

void bind_network_layout(nb::module_& module) {
  nb::class_<NetworkLayout>(module, "NetworkLayout")
      .def_ro("spec", &NetworkLayout::spec)
      .def_ro("bf16", &NetworkLayout::bf16)
      .def_ro("state_width", &NetworkLayout::state_width)
      .def_ro("image", &NetworkLayout::image)
      .def_ro("slots", &NetworkLayout::slots)
      .def(
          "features_of",
          [](const NetworkLayout& layout, const std::vector<std::size_t>& inputs) {
            return layout.encoder->features_of(inputs);
          },
          nb::arg("inputs"));
  module.attr("MOMENTS_REACH") = nn::Attention::kReach;
  module.def(
      "block_types",
      [] {
        std::vector<std::pair<std::string_view, std::string>> types;
        for (const BlockType& type : block_types())
          types.emplace_back(role_name(type.role), type.name);
        return types;
      },
      "The role and the name of each.");
}

}  // namespace peephole::python
