#include <csignal>

#include "bindings.h"
#include "peephole/core/threads.h"

namespace peephole::python {

using namespace nb::literals;

void bind_process(nb::module_& module) {
  module.def("available_cores", &available_cores);
  module.def(
      "has_default_action",
      [](int signal) {
        struct sigaction action{};
        return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
      },
      "signal"_a, "Unlike signal.getsignal, it knows of the handlers that C libraries set.");
}

}  // namespace peephole::python
