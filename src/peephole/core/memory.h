#pragma once

#include <string_view>

namespace peephole {

/// The bytes that this process can still use: the least of the machine's available memory, its
/// container's limit and its own limit.
[[nodiscard]] double available_memory();

/// Throws, with both sizes, if `bytes` are more than that. Linux would grant the allocation and
/// kill the process later. `what` needs the memory; `remedy` says how to need less.
void require_memory(double bytes, std::string_view what, std::string_view remedy);

}  // namespace peephole
