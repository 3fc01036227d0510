#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "peephole/old_names.h"

namespace peephole {

/// The processes that train one policy together, such as MPI's ranks. All must make the same calls
/// in the same order. This class itself is a process on its own.
class Communicator : public old_names::OfCommunicator<Communicator> {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] static const Communicator& alone();

  [[nodiscard]] virtual std::size_t rank() const { return 0; }
  [[nodiscard]] virtual std::size_t size() const { return 1; }

  /// Replaces each value by its sum over all the processes.
  virtual void all_reduce(std::span<float> values) const { default_all_reduce(values); }
  virtual void all_reduce(std::span<double> values) const { default_all_reduce(values); }
  /// Gives every process the bytes of rank 0.
  virtual void broadcast(std::span<std::byte> /*bytes*/) const {}

  /// Every process's values, which must be equally many, rank by rank.
  [[nodiscard]] std::vector<double> all_gather(std::span<const double> own) const;
  /// The text of rank 0.
  [[nodiscard]] std::string broadcast_text(std::string text) const;
};

}  // namespace peephole
