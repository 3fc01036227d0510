#include "peephole/core/peers.h"

#include <algorithm>
#include <cstdint>

namespace peephole {

const Peers& Peers::alone() {
  static const Peers one;
  return one;
}

std::vector<double> Peers::gathered(std::span<const double> own) const {
  std::vector<double> all(size() * own.size());
  std::ranges::copy(own, std::span(all).subspan(rank() * own.size()).begin());
  sum(std::span(all));
  return all;
}

std::string Peers::leaders(std::string text) const {
  std::uint64_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)));
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace peephole
