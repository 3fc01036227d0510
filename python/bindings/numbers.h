#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bindings.h"

namespace peephole::python {

/// A Python number, array or nested list of any numeric type, copied as floats. The storage is
/// kept from one `read` to the next.
class Numbers {
 public:
  /// Throws an Error that calls the value `name` if it is anything else.
  Numbers& read(nb::handle value, std::string_view name);

  [[nodiscard]] std::span<const std::size_t> shape() const { return shape_; }
  [[nodiscard]] std::span<const float> values() const { return values_; }
  /// The values before they were rounded to floats. Empty if their type loses nothing in that.
  [[nodiscard]] std::span<const double> exact() const { return exact_; }

 private:
  /// False unless the value lays out numbers of a C type with no gaps.
  bool read_buffer(nb::handle value);

  std::vector<std::size_t> shape_;
  std::vector<float> values_;
  std::vector<double> exact_;
};

/// The start of the value's repr, for a message.
[[nodiscard]] std::string shown(nb::handle value);

}  // namespace peephole::python
