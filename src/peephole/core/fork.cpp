#include "peephole/core/fork.h"

#include <fcntl.h>
#include <pthread.h>

#include <mutex>
#include <set>

namespace peephole {
namespace {

struct Unshared {
  std::mutex mutex;
  std::set<int> descriptors;
};

Unshared& unshared();

/// They stay open, so that their owners' destructors close nothing that the child has opened since.
void replace_unshared_in_child() {
  const int null = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  for (const int descriptor : unshared().descriptors) ::dup3(null, descriptor, O_CLOEXEC);
  ::close(null);
  unshared().mutex.unlock();
}

/// Never destroyed, as a static object may hold a descriptor to the very end.
Unshared& unshared() {
  static Unshared* const all = [] {
    ::pthread_atfork([] { unshared().mutex.lock(); }, [] { unshared().mutex.unlock(); },
                     replace_unshared_in_child);
    return new Unshared;
  }();
  return *all;
}

}  // namespace

CloseOnFork::CloseOnFork(int descriptor) : descriptor_(descriptor) {
  const std::scoped_lock lock(unshared().mutex);
  unshared().descriptors.insert(descriptor_);
}

CloseOnFork::~CloseOnFork() {
  const std::scoped_lock lock(unshared().mutex);
  unshared().descriptors.erase(descriptor_);
}

}  // namespace peephole
