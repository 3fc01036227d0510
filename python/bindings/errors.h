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

}  // namespace peephole::python
