#include "peephole/core/communicator.h"

#include <algorithm>
#include <cstdint>

namespace peephole {

const Communicator& Communicator::alone() {
  static const Communicator one;
  return one;
}

std::vector<double> Communicator::all_gather(std::span<const double> own) const {
  std::vector<double> all(size() * own.size());
  std::ranges::copy(own, std::span(all).subspan(rank() * own.size()).begin());
  all_reduce(std::span(all));
  return all;
}

std::string Communicator::broadcast_text(std::string text) const {
  std::uint64_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)));
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace peephole
