#include "peephole/ppo/magnitudes.h"

#include <algorithm>
#include <numeric>

namespace peephole {
namespace {

template <typename Count>
double count_nonzeros(std::span<const Count> counts) {
  return std::accumulate(counts.begin() + 1, counts.end(), 0.0);
}

template <typename Count>
int largest_order(std::span<const Count> counts, double skipped, int ceiling) {
  for (int order = std::min(ceiling, Magnitudes::kTopOrder); order > 0; --order) {
    const double count = counts[static_cast<std::size_t>(order)];
    if (count > skipped) return order;
    skipped -= count;
  }
  return 0;
}

}  // namespace

void Magnitudes::end_batch(const Communicator& communicator) {
  communicator.all_reduce(latest_.values());
  std::ranges::transform(
      totals_.values(), latest_.values(), totals_.values().begin(),
      [](float total, double added) { return total + static_cast<float>(added); });
}

double Magnitudes::nonzeros(std::size_t histogram) const {
  return count_nonzeros(totals_[histogram]);
}

bool Magnitudes::settled(std::size_t histogram) const {
  // Eight default rollouts. After that, a network has too much to lose from a change of scale.
  constexpr double kEnough = 16384;
  return nonzeros(histogram) - count_nonzeros(latest_[histogram]) >= kEnough;
}

int Magnitudes::largest(std::size_t histogram, double skipped, int ceiling) const {
  return largest_order(totals_[histogram], skipped, ceiling);
}

int Magnitudes::latest_largest(std::size_t histogram, int ceiling) const {
  return largest_order(latest_[histogram], 0, ceiling);
}

bool Fence::move_to(int wanted, const Magnitudes& magnitudes, std::size_t histogram) {
  const int lowest = magnitudes.settled(histogram) ? limit : 0;
  limit = static_cast<std::uint8_t>(std::clamp(wanted, lowest, Magnitudes::kTopOrder));
  const bool mistaken = largest_passed > limit;
  const auto latest = static_cast<std::uint8_t>(magnitudes.latest_largest(histogram, limit));
  largest_passed = mistaken ? latest : std::max(largest_passed, latest);
  return mistaken;
}

float lower_median(std::span<float> values) {
  if (values.empty()) return std::nanf("");
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace peephole
