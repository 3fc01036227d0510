#pragma once

#include <cstdint>

/// Faults in the calls by which the library changes files. The linker's --wrap puts them in, so the
/// library has no hook for it.
namespace faults {

enum class Fault : std::uint8_t { kNone, kKill, kFullDisk };

/// kKill raises SIGKILL in place of that call, counted from 0. kFullDisk fails that call and every
/// later one that needs space. Either lets half of a write through.
void inject(Fault fault, long call);
/// Whether that call has come.
[[nodiscard]] bool struck();

}  // namespace faults
