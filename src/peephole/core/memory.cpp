#include "peephole/core/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "peephole/core/error.h"

namespace peephole {

double available_memory() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double limit = 0;
  std::ifstream machine("/proc/meminfo");
  for (std::string word; machine >> word;) {
    if (word == "MemAvailable:" && machine >> limit) bytes = limit * 1024;
  }
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  if (rlimit own{}; getrlimit(RLIMIT_AS, &own) == 0) {
    bytes = std::min(bytes, static_cast<double>(own.rlim_cur));
  }
  return bytes;
}

void require_memory(double bytes, std::string_view what, std::string_view remedy) {
  const double available = available_memory();
  if (bytes > available) {
    fail("{} needs about {:.1f} GB of memory, and {:.1f} GB is available. {}", what, bytes / 1e9,
         available / 1e9, remedy);
  }
}

}  // namespace peephole
