#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "peephole/policy/policy.h"

namespace peephole {

/// A piece of the past that a policy remembers, in the user's terms.
struct RememberedPiece {
  /// The task's name for a value of the observation, or "action", "action[i]" or "reward".
  std::string variable;
  /// The number of that value. The action and the reward have none.
  std::optional<std::size_t> index;
  /// "cell", "lag", "first", "last", "since" or "sum".
  std::string piece;
  /// 0 unless the piece is a lag.
  std::size_t lag = 0;
  /// The run's steps when it was admitted. 0 if the user named it.
  std::uint64_t steps = 0;
  /// As `remember` takes it: "lag(flow,23)".
  std::string text;
  /// In words: "the value of flow 23 steps ago".
  std::string meaning;

  bool operator==(const RememberedPiece&) const = default;
};

/// In the order of their admission. Empty unless the memory is `found`, or `manual` with pieces.
[[nodiscard]] std::vector<RememberedPiece> remembers(const Policy& policy);

/// A sentence for each piece that was released, and then for each that was admitted, by the update
/// that ended at `steps`.
[[nodiscard]] std::vector<std::string> describe_changes(std::span<const RememberedPiece> before,
                                                        std::span<const RememberedPiece> after,
                                                        std::uint64_t steps);

}  // namespace peephole
