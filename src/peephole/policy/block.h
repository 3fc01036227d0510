#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "peephole/core/error.h"
#include "peephole/core/settings.h"

namespace peephole {

/// One part of a NetworkSpec: a type, and a checked value for each parameter of that type.
struct Block {
  enum class Role : std::uint8_t { kEncoder, kSelector, kCore, kBranch, kHead };

  std::string type;
  Settings parameters;

  /// With the values of the network settings that its parameters come from.
  static Block from_settings(Role role, const std::string& type, const Settings& settings);
  /// Throws for an unknown type, and for a parameter that is unknown, missing or not allowed.
  static Block from_values(Role role, const std::string& type, const Overrides& values);
};

struct BlockType {
  Block::Role role;
  std::string name;
  /// Each parameter, and the network setting that gives it its value, type and range.
  std::vector<std::pair<std::string, std::string>> parameters;
};

/// The registry: every type of block that a spec may hold.
[[nodiscard]] std::vector<BlockType> block_types();
[[nodiscard]] std::string_view role_name(Block::Role role);

/// The native code for a block, from a table by type. Throws if the table lacks it.
template <typename Code>
[[nodiscard]] const Code& native_code(const std::map<std::string, Code>& table,
                                      const Block& block) {
  const auto found = table.find(block.type);
  if (found == table.end()) fail("the native backend has no block of the type \"{}\"", block.type);
  return found->second;
}

}  // namespace peephole
