#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>

#include "peephole/core/error.h"

namespace peephole::sumo {

/// Returns the `result` of a system call, or throws "cannot <purpose>: <the system's reason>".
template <typename T>
T checked(T result, std::string_view purpose) {
  if (result < 0) fail("cannot {}: {}", purpose, std::generic_category().message(errno));
  return result;
}

/// Closes a descriptor that has no path: a pipe, a socket or a file in memory.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() { ::close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace peephole::sumo
