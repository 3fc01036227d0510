#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>

#include "peephole/tasks/sumo/junction.h"
#include "peephole/tasks/sumo/traffic.h"

// peephole._core binds the Task that these return, so it must be imported first.
NB_MODULE(_sumo, module) {
  module.def("traffic_task", &peephole::traffic_task);
  module.def("junction_task", &peephole::junction_task);
}
