#include <nanobind/nanobind.h>

#include "peephole/tasks/sumo/traffic.h"

// peephole._core binds the Task that this returns, so it must be imported first.
NB_MODULE(_sumo, module) { module.def("traffic_task", &peephole::traffic_task); }
