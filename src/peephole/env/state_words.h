#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "peephole/core/random.h"

namespace peephole {

/// Takes the variables of a task one by one, each with its range, and either saves them as 64-bit
/// words or restores them. One listing serves both ways, so the two cannot drift apart.
class StateWords {
 public:
  /// Saves: the variables listed are appended to `words()`.
  StateWords() = default;
  /// Restores: the variables listed take their values from `saved`. A word that is missing or out
  /// of its range throws an Error.
  explicit StateWords(std::span<const std::uint64_t> saved)
      : words_(saved.begin(), saved.end()), restoring_(true) {}

  /// A whole number or a flag, from `low` to `high` inclusive.
  template <std::integral T>
  void whole(T& value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    const auto found = static_cast<Wide>(exchange(static_cast<std::uint64_t>(value)));
    require(found >= static_cast<Wide>(low) && found <= static_cast<Wide>(high));
    value = static_cast<T>(found);
  }
  /// A real number from `low` to `high` inclusive, so never a NaN.
  void real(double& value, double low, double high) {
    const auto found = std::bit_cast<double>(exchange(std::bit_cast<std::uint64_t>(value)));
    require(found >= low && found <= high);
    value = found;
  }
  /// A word that may hold anything.
  void bits(std::uint64_t& value) { value = exchange(value); }
  void generator(Random& random);

  /// Throws if words are left over after the last variable.
  void finish() const;
  [[nodiscard]] const std::vector<std::uint64_t>& words() const { return words_; }

 private:
  /// The next saved word when restoring; otherwise `word`, which is kept.
  std::uint64_t exchange(std::uint64_t word);
  /// Throws unless the last word is `in_range`.
  void require(bool in_range) const;

  std::vector<std::uint64_t> words_;
  std::size_t listed_ = 0;
  bool restoring_ = false;
};

}  // namespace peephole
