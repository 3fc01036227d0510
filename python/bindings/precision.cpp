#include "precision.h"

#include <cmath>
#include <utility>

namespace peephole::python {

void PrecisionWatch::watch(std::size_t env_id, std::size_t first, std::span<const double> values) {
  // A column is judged by its first changes, before the agent can have brought it to rest.
  constexpr std::uint16_t kChanges = 128;
  // Changes, relative to the value: a double's own rounding, and two to four steps of a float.
  constexpr double kJitter = 1e-15;
  constexpr double kCoarse = 0x1p-22;
  if (found_ || values.empty()) return;
  counts_.resize(width_);
  if (previous_.size() <= env_id * width_) previous_.resize((env_id + 1) * width_, std::nan(""));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Counts& counts = counts_[first + i];
    if (counts.changes == kChanges) continue;
    const double value = values[i];
    const double before = std::exchange(previous_[(env_id * width_) + first + i], value);
    const double change = std::abs(value - before);
    if (!(change > kJitter * std::abs(value))) continue;
    const auto narrow = static_cast<float>(value);
    const auto narrow_before = static_cast<float>(before);
    const bool rounded = narrow != value || narrow_before != before;
    const bool lost = rounded && (narrow == narrow_before || change < kCoarse * std::abs(value));
    ++counts.changes;
    if (!lost || ++counts.lost < kChanges * 5 / 8) continue;
    loss_ = {first + i, value, change};
    found_ = true;
    return;
  }
}

std::optional<PrecisionWatch::Loss> PrecisionWatch::take_loss() {
  return std::exchange(loss_, std::nullopt);
}

}  // namespace peephole::python
