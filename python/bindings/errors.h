#pragma once

#include <string_view>

#include "bindings.h"

// The library knows two exceptions, Error and Interrupted. A Python exception crosses it as one of
// them, while the original waits on its thread until the call is back in Python.
namespace peephole::python {

/// Makes Error and a failed allocation raise peephole.Error.
void translate_errors();

/// Throws Interrupted, so that training saves, and the caller then gets `error` itself.
[[noreturn]] void interrupt_with(const nb::python_error& error);

/// Throws an Error that starts with `place` and has `error` as its cause, or interrupts for a
/// KeyboardInterrupt. A peephole.Error has named its place already, and is passed on as it is.
[[noreturn]] void blame_task(const nb::python_error& error, std::string_view place);

/// Runs Python from inside a long call: first its signal handlers, which is how Ctrl-C gets in.
template <typename Work>
auto call_back(const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return work();
  } catch (const nb::python_error& error) {
    interrupt_with(error);
  }
}

/// Runs Python that does part of the library's work. What it raises is blamed on `place`.
template <typename Work>
auto call_out(std::string_view place, const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    blame_task(error, place);
  }
}

}  // namespace peephole::python
