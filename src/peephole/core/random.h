#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace peephole {

/// xoshiro256++ with its own distributions: those of the standard library differ between
/// implementations, and a seed must give the same run everywhere.
class Random {
 public:
  using State = std::array<std::uint64_t, 4>;

  /// Generators with the same seed and different streams are independent.
  explicit Random(std::uint64_t seed = 0, std::uint64_t stream = 0);

  std::uint64_t next() {
    const std::uint64_t result = std::rotl(state_[0] + state_[3], 23) + state_[0];
    const std::uint64_t shifted = state_[1] << 17U;
    state_[2] ^= state_[0];
    state_[3] ^= state_[1];
    state_[1] ^= state_[2];
    state_[0] ^= state_[3];
    state_[2] ^= shifted;
    state_[3] = std::rotl(state_[3], 45);
    return result;
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1.0p-53; }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  bool chance(double probability) { return uniform() < probability; }
  /// One of 0 to `count` - 1. The bias is below count / 2^64.
  std::size_t below(std::size_t count) { return next() % count; }
  double normal();

  template <typename T>
  void shuffle(std::span<T> items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

  [[nodiscard]] State& state() { return state_; }

 private:
  State state_{};
};

}  // namespace peephole
