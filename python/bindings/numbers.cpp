#include "numbers.h"

#include <cstring>
#include <limits>

#include "peephole/core/error.h"

namespace peephole::python {
namespace {

template <typename T>
bool convert(const Py_buffer& buffer, std::vector<float>& values, std::vector<double>& exact) {
  if (buffer.itemsize != sizeof(T)) return false;
  const std::span bytes(static_cast<const std::byte*>(buffer.buf),
                        static_cast<std::size_t>(buffer.len));
  values.resize(bytes.size() / sizeof(T));
  constexpr bool kWide = std::numeric_limits<T>::digits > std::numeric_limits<float>::digits;
  exact.resize(kWide ? values.size() : 0);
  for (std::size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));  // an array need not be aligned
    values[i] = static_cast<float>(value);
    if constexpr (kWide) exact[i] = static_cast<double>(value);
  }
  return true;
}

/// The letters are those of Python's struct module. C's own types are what they stand for.
// NOLINTBEGIN(google-runtime-int)
bool convert_any(const Py_buffer& buffer, std::vector<float>& values, std::vector<double>& exact) {
  const std::string_view format = buffer.format;
  switch (format.size() == 1 ? format[0] : '\0') {
    case 'f':
      return convert<float>(buffer, values, exact);
    case 'd':
      return convert<double>(buffer, values, exact);
    case 'b':
      return convert<signed char>(buffer, values, exact);
    case '?':
    case 'B':
      return convert<unsigned char>(buffer, values, exact);
    case 'i':
      return convert<int>(buffer, values, exact);
    case 'l':
      return convert<long>(buffer, values, exact);
    default:
      return false;
  }
}
// NOLINTEND(google-runtime-int)

/// An array of doubles with no gaps, or None if the value is not numeric.
nb::object through_numpy(nb::handle value) {
  try {
    const nb::object array = nb::module_::import_("numpy").attr("asarray")(value);
    const auto kind = nb::cast<std::string>(array.attr("dtype").attr("kind"));
    if (kind.find_first_of("biuf") == std::string::npos) return nb::none();
    return array.attr("astype")("float64", "C");
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    return nb::none();  // a ragged list
  }
}

}  // namespace

Numbers& Numbers::read(nb::handle value, std::string_view name) {
  if (PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr())) {
    const double number =
        PyLong_Check(value.ptr()) ? PyLong_AsDouble(value.ptr()) : PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    shape_.clear();
    values_.assign(1, static_cast<float>(number));
    exact_.assign(1, number);
  } else if (!read_buffer(value) && !read_buffer(through_numpy(value))) {
    fail("{} is {}, not a number or an array of numbers", name, shown(value));
  }
  return *this;
}

bool Numbers::read_buffer(nb::handle value) {
  if (PyObject_CheckBuffer(value.ptr()) == 0 || PyBytes_Check(value.ptr())) return false;
  Py_buffer buffer;
  if (PyObject_GetBuffer(value.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&buffer, PyBuffer_Release);
  const std::span shape(buffer.shape, static_cast<std::size_t>(buffer.ndim));
  shape_.assign(shape.begin(), shape.end());
  return convert_any(buffer, values_, exact_);
}

std::string shown(nb::handle value) {
  return nb::cast<std::string>(nb::module_::import_("reprlib").attr("repr")(value));
}

}  // namespace peephole::python
