#include "peephole/core/random.h"

#include <cmath>
#include <numbers>

namespace peephole {
namespace {

/// SplitMix64, which turns neighbouring seeds into unrelated states.
std::uint64_t split_mix(std::uint64_t& counter) {
  std::uint64_t bits = counter += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

}  // namespace

Random::Random(std::uint64_t seed, std::uint64_t stream) {
  std::uint64_t counter = split_mix(seed) + stream;
  counter = split_mix(counter);
  for (std::uint64_t& word : state_) word = split_mix(counter);
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace peephole
