#pragma once

// Every file must see the same conversions, so they are all included here.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <utility>

namespace nb = nanobind;

namespace peephole::python {

void bind_audit(nb::module_& module);
void bind_network_layout(nb::module_& module);
void bind_core(nb::module_& module);
void bind_env(nb::module_& module);
void bind_log(nb::module_& module);
void bind_policy(nb::module_& module);
void bind_process(nb::module_& module);
void bind_refine(nb::module_& module);
void bind_rules(nb::module_& module);
void bind_run(nb::module_& module);
void bind_study(nb::module_& module);

template <typename Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// For C++ objects that are copied and destroyed while the GIL is released.
using SharedObject = std::shared_ptr<const nb::object>;

inline SharedObject share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            if (const nb::gil_scoped_acquire gil; gil) delete held;
          }};
}

}  // namespace peephole::python
