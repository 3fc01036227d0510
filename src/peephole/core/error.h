#pragma once

// Whoever reports an error formats it, often with fmt::join.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace peephole {

/// Something that the user can put right: bad input, a faulty task, a full disk. The message
/// names the cause. Programs print it and end with status 2.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown by a task or an observer to stop a long call, as on Ctrl-C. Training saves first.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// The name that takes the fewest edits to reach from `word`, or "" if there are no names.
[[nodiscard]] std::string nearest(std::string_view word, std::span<const std::string> names);

}  // namespace peephole
