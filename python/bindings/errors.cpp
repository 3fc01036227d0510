#include "errors.h"

#include <filesystem>
#include <new>
#include <stdexcept>
#include <string>

#include "peephole/core/error.h"

namespace peephole::python {
namespace {

constexpr const char* kOutOfMemory =
    "there is not enough memory. Lower ppo.envs, ppo.horizon, ppo.minibatch or the net sizes.";

/// Not an nb::object, whose destructor would run without the GIL when the thread ends.
thread_local PyObject* waiting = nullptr;

nb::object take_waiting() { return nb::steal(std::exchange(waiting, nullptr)); }

void keep_waiting(nb::object exception) {
  take_waiting();
  waiting = exception.release().ptr();
}

nb::module_ errors_module() { return nb::module_::import_("peephole.errors"); }

void raise_error(const std::string& message) {
  // A path or a foreign file may have put any bytes into the message.
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
  const nb::object error = errors_module().attr("Error")(text);
  if (const nb::object cause = take_waiting(); cause && !cause.is_none()) {
    error.attr("__cause__") = cause;
  }
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

}  // namespace

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
      if (const nb::object original = take_waiting()) {
        PyErr_SetObject(original.type().ptr(), original.ptr());
      } else if (PyErr_CheckSignals() == 0) {  // if a signal was the cause, its handler raises
        PyErr_SetNone(PyExc_KeyboardInterrupt);
      }
    } catch (const Error& error) {
      raise_error(error.what());
    } catch (const std::filesystem::filesystem_error& error) {
      raise_error(error.what());
    } catch (const std::bad_alloc&) {
      raise_error(kOutOfMemory);
    } catch (const std::length_error&) {
      raise_error(kOutOfMemory);
    }
  });
}

void interrupt_with(const nb::python_error& error) {
  keep_waiting(nb::borrow(error.value()));
  throw Interrupted();
}

void blame_task(const nb::python_error& error, std::string_view place) {
  if (error.matches(PyExc_KeyboardInterrupt)) interrupt_with(error);
  // A task that is interrupted may fail as it tidies up. The run must be saved all the same.
  if (const nb::object stop = errors_module().attr("interruption_behind")(error.value());
      !stop.is_none()) {
    keep_waiting(stop);
    throw Interrupted();
  }
  if (error.matches(nb::object(errors_module().attr("Error")))) {
    keep_waiting(error.value().attr("__cause__"));
    throw Error(nb::str(error.value()).c_str());
  }
  const auto what = nb::cast<std::string>(errors_module().attr("describe")(error.value()));
  keep_waiting(nb::borrow(error.value()));
  fail("{}: {}", place, what);
}

}  // namespace peephole::python
