#pragma once

#include <cstdint>
#include <cstdlib>

namespace peephole {

/// What a test that learns adds to its seeds: PEEPHOLE_TEST_SEED, or 0. Rounding differs between
/// processors and acts as another seed, so `make test-seeds` checks that ten of them pass.
inline std::uint64_t test_seed() {
  const char* text = std::getenv("PEEPHOLE_TEST_SEED");
  return text == nullptr ? 0 : std::strtoull(text, nullptr, 10);
}

}  // namespace peephole
