#include "blueprint.h"

#include "bindings.h"

namespace peephole::python {

Blueprint::Blueprint(const Spaces& spaces, const NetworkConfig& config, const Backend& backend)
    : memory(memory_name(config.kind)),
      cell(config.cell == nn::Cell::kGru ? "gru" : "lstm"),
      activation(config.activation == nn::Activation::kTanh ? "tanh" : "relu"),
      position(position_name(config.attention.position)),
      bf16(config.precision == nn::Precision::kBf16),
      normalize(config.normalize),
      remember_action(config.remember_action),
      remember_reward(config.remember_reward),
      frames(config.frames()),
      state_width(backend.state_width()),
      image{config.cnn.image.planes, config.cnn.image.height, config.cnn.image.width},
      kernels(config.cnn.kernels),
      strides(config.cnn.strides) {
  if (nn::Layout unused; config.kind == MemoryKind::kManual) {
    listed = Encoder(unused, spaces, config).features_of(config.remember);
  }
  for (const auto& [name, slot, initializer] : backend.layout().entries()) {
    slots[name] = {slot.offset, slot.rows, slot.columns};
  }
}

void bind_blueprint(nb::module_& module) {
  nb::class_<Blueprint>(module, "Blueprint")
      .def_ro("memory", &Blueprint::memory)
      .def_ro("cell", &Blueprint::cell)
      .def_ro("activation", &Blueprint::activation)
      .def_ro("position", &Blueprint::position)
      .def_ro_static("reach", &nn::Attention::kReach)
      .def_ro("bf16", &Blueprint::bf16)
      .def_ro("normalize", &Blueprint::normalize)
      .def_ro("remember_action", &Blueprint::remember_action)
      .def_ro("remember_reward", &Blueprint::remember_reward)
      .def_ro("frames", &Blueprint::frames)
      .def_ro("state_width", &Blueprint::state_width)
      .def_ro("image", &Blueprint::image)
      .def_ro("kernels", &Blueprint::kernels)
      .def_ro("strides", &Blueprint::strides)
      .def_ro("listed", &Blueprint::listed)
      .def_ro("slots", &Blueprint::slots);
}

}  // namespace peephole::python
