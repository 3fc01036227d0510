#pragma once

#include <filesystem>
#include <string_view>

#include "peephole/tasks/pomdp/model.h"

namespace peephole::pomdp {

/// Reads Cassandra's format. An Error names `source`, the line and the cause.
[[nodiscard]] Model parse(std::string_view text, std::string_view source);
[[nodiscard]] Model read(const std::filesystem::path& path);

}  // namespace peephole::pomdp
