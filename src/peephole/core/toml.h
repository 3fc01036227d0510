#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "peephole/core/settings.h"

namespace peephole {

/// The keys of a TOML text, joined to their tables by dots. Errors name `source` and the line.
[[nodiscard]] Overrides parse_toml(std::string_view text, std::string_view source);
[[nodiscard]] Overrides read_toml(const std::filesystem::path& path);

/// The text that `parse_toml` reads back to the same keys and values.
[[nodiscard]] std::string to_toml(const Overrides& values);
[[nodiscard]] std::string toml_text(const Value& value);

}  // namespace peephole
