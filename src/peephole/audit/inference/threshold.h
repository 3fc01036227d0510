#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace peephole::audit {

/// A row near a cut, with what it gains by lying below the cut and not above.
struct Stake {
  /// As Series::key.
  std::int64_t key = 0;
  std::uint32_t row = 0;
  double gain = 0;
};

/// The rows on either side of the best place for the cut, unless all have one value.
[[nodiscard]] std::optional<std::pair<Stake, Stake>> best_place(std::vector<Stake> stakes);

/// The number with the fewest digits from `low` up to, but not, `high`.
[[nodiscard]] double roundest(double low, double high);
/// The same for seconds since 1970, where a whole day is rounder than an hour.
[[nodiscard]] double roundest_time(double low, double high);

}  // namespace peephole::audit
