#include "peephole/policy/block.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "peephole/nn/cores/core.h"
#include "peephole/policy/network_settings.h"

namespace peephole {
namespace {

BlockType find_block_type(Block::Role role, const std::string& name) {
  std::vector<std::string> known;
  for (const BlockType& type : block_types()) {
    if (type.role != role) continue;
    if (type.name == name) return type;
    known.push_back(type.name);
  }
  fail(
      "the network's {} has the unknown type \"{}\". This release has {}; a newer one may have "
      "more.",
      role_name(role), name, fmt::join(known, ", "));
}

}  // namespace

std::vector<BlockType> block_types() {
  using enum Block::Role;
  const std::pair activation{"activation", "net.activation"};
  std::vector<BlockType> types = {
      {kEncoder, "flatten", {}},
      {kEncoder,
       "cnn",
       {{"filters", "net.filters"},
        {"kernels", "net.kernels"},
        {"strides", "net.strides"},
        activation}},
      // A user's PyTorch module. A convolution of 1 x 1, with the last of `filters`, reads a map.
      {kEncoder, "module", {{"name", "net.encoder"}, {"filters", "net.filters"}, activation}},
      {kSelector, "all", {}},
      {kSelector, "manual", {{"inputs", "remember"}}},
      {kSelector, "linear", {{"width", "net.selected"}}},
      {kSelector,
       "attention",
       {{"heads", "net.attention_heads"},
        {"units", "net.attention_units"},
        {"position", "net.attention_position"}}},
      {kBranch, "mlp", {{"widths", "net.hidden"}, activation}},
      {kHead, "mlp", {{"widths", "net.head"}, activation}},
  };
  for (const nn::CoreType& core : nn::core_types()) {
    types.push_back({kCore, core.name, {{"width", "net.memory"}, {"timescale", "net.timescale"}}});
  }
  return types;
}

std::string_view role_name(Block::Role role) {
  constexpr std::array kNames{"encoder", "selector", "core", "branch", "head"};
  return kNames.at(static_cast<std::size_t>(role));
}

Block Block::from_settings(Role role, const std::string& type, const Settings& settings) {
  Overrides values;
  for (const auto& [parameter, key] : find_block_type(role, type).parameters) {
    values.emplace_back(parameter, settings.value(key));
  }
  return from_values(role, type, values);
}

Block Block::from_values(Role role, const std::string& type, const Overrides& values) {
  const Settings network(network_settings());
  std::vector<Setting> declared;
  for (const auto& [parameter, key] : find_block_type(role, type).parameters) {
    declared.push_back(*network.declaration(key));
    declared.back().key = parameter;
    if (!declared.back().legacy &&
        std::ranges::count(values, parameter, &Overrides::value_type::first) == 0)
      fail("the network's {} {} lacks its parameter {}", type, role_name(role), parameter);
  }
  Block block{type, Settings(declared)};
  try {
    block.parameters.set(with_legacy_values(declared, values));
  } catch (const Error& error) {
    fail("the network's {} {}: {}", type, role_name(role), error.what());
  }
  return block;
}

}  // namespace peephole
