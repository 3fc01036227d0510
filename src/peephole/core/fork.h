#pragma once

#include <unistd.h>

// What keeps a forked child's hands off its parent's locks, children and files.
namespace peephole {

/// Remembers the process that made it.
class OwningProcess {
 public:
  /// False in a forked child.
  [[nodiscard]] bool is_this_one() const { return ::getpid() == id_; }

 private:
  pid_t id_ = ::getpid();
};

/// While it lives, a forked child finds /dev/null in place of the descriptor. A lock or a pipe then
/// ends with this process, however long the child lives. It must end before the descriptor closes.
class CloseOnFork {
 public:
  explicit CloseOnFork(int descriptor);
  ~CloseOnFork();
  CloseOnFork(const CloseOnFork&) = delete;
  CloseOnFork& operator=(const CloseOnFork&) = delete;

 private:
  int descriptor_;
};

}  // namespace peephole
