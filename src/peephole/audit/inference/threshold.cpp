#include "peephole/audit/inference/threshold.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace peephole::audit {

std::optional<std::pair<Stake, Stake>> best_place(std::vector<Stake> stakes) {
  std::ranges::stable_sort(stakes, {}, &Stake::key);
  std::optional<std::pair<Stake, Stake>> best;
  double most = 0;
  double total = 0;
  for (std::size_t place = 0; place + 1 < stakes.size(); ++place) {
    total += stakes[place].gain;
    if (stakes[place].key == stakes[place + 1].key || (best && total <= most)) continue;
    best = {stakes[place], stakes[place + 1]};
    most = total;
  }
  return best;
}

double roundest(double low, double high) {
  if (low <= 0 && high > 0) return 0;
  for (int digits = 0; digits < 16; ++digits) {
    for (const double near : {low, low + ((high - low) / 2)}) {
      const std::string text = fmt::format("{:.{}e}", near, digits);
      double value = high;
      std::from_chars(text.data(), text.data() + text.size(), value);
      if (value >= low && value < high) return value;
    }
  }
  return low;
}

double roundest_time(double low, double high) {
  for (const double seconds : {86'400, 3600, 60, 1}) {
    const double whole = std::ceil(low / seconds) * seconds;
    if (whole < high) return whole;
  }
  return roundest(low, high);
}

}  // namespace peephole::audit
