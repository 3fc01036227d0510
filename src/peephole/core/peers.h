#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace peephole {

/// The processes that train one policy together, such as MPI's ranks. All must make the same calls
/// in the same order. This class itself is a process on its own.
class Peers {
 public:
  Peers() = default;
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  virtual ~Peers() = default;

  [[nodiscard]] static const Peers& alone();

  [[nodiscard]] virtual std::size_t rank() const { return 0; }
  [[nodiscard]] virtual std::size_t size() const { return 1; }

  /// Replaces each value by its sum over all the processes.
  virtual void sum(std::span<float> /*values*/) const {}
  virtual void sum(std::span<double> /*values*/) const {}
  /// Gives every process the bytes of rank 0.
  virtual void broadcast(std::span<std::byte> /*bytes*/) const {}

  /// Every process's values, which must be equally many, rank by rank.
  [[nodiscard]] std::vector<double> gathered(std::span<const double> own) const;
  /// The text of rank 0.
  [[nodiscard]] std::string leaders(std::string text) const;
};

}  // namespace peephole
