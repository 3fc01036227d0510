#include "peephole/policy/trunk.h"

namespace peephole {
namespace {

void add_dense_layers(nn::Mlp& mlp, nn::Layout& layout, const Settings& parameters) {
  const nn::Activation activation = nn::activation_named(parameters.text("activation"));
  for (const std::size_t width : parameters.sizes("widths")) mlp.add(layout, width, activation);
}

}  // namespace

void add_layers(nn::Mlp& mlp, nn::Layout& layout, const Block& block) {
  static const std::map<std::string, decltype(&add_dense_layers)> types = {
      {"mlp", add_dense_layers}};
  native_code(types, block)(mlp, layout, block.parameters);
}

}  // namespace peephole
