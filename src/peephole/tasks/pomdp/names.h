#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "peephole/tasks/pomdp/words.h"

namespace peephole::pomdp {

/// Whether the file ends here, or a new line of the format begins, such as `T:`.
[[nodiscard]] bool at_a_heading(const Words& words);

/// A model's states, actions or observations.
class Names {
 public:
  /// `kind` is singular, for messages.
  Names(std::string_view kind, std::size_t limit) : kind_(kind), limit_(limit) {}

  /// Reads a count, or a list of names.
  void declare(Words& words);
  /// Reads a name, a number from 0, or `*`, which gives kEvery.
  [[nodiscard]] std::uint32_t index(Words& words) const;

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::vector<std::string>& all() const { return names_; }

 private:
  std::string_view kind_;
  std::size_t limit_;
  std::vector<std::string> names_;
  std::unordered_map<std::string_view, std::uint32_t> indices_;
};

}  // namespace peephole::pomdp
