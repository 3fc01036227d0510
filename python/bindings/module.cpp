#include "bindings.h"
#include "errors.h"

NB_MODULE(_core, module) {
  // An agent in a global variable is alive at exit, which is no leak to warn its user of.
  nb::set_leak_warnings(false);
  peephole::python::translate_errors();
  peephole::python::bind_core(module);
  peephole::python::bind_process(module);
  peephole::python::bind_env(module);
  peephole::python::bind_log(module);
  peephole::python::bind_network_layout(module);
  peephole::python::bind_policy(module);
  peephole::python::bind_run(module);
  peephole::python::bind_study(module);
  peephole::python::bind_refine(module);
  peephole::python::bind_rules(module);
  peephole::python::bind_audit(module);
}
