#include "peephole/refine/trees/binned_rows.h"

#include <algorithm>
#include <cmath>

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kMaxBins = 255;

std::vector<double> tops_of(std::span<const double> sorted, bool labelled) {
  std::vector<double> tops(sorted.begin(), sorted.end());
  tops.erase(std::unique(tops.begin(), tops.end()), tops.end());
  if (labelled || tops.empty()) return tops;
  const std::vector<double> values = std::exchange(tops, {});
  if (values.size() <= kMaxBins) {
    for (std::size_t place = 0; place + 1 < values.size(); ++place)
      tops.push_back(threshold_among(values, place, place));
    return tops;
  }
  for (std::size_t bin = 0; bin < kMaxBins; ++bin) {
    const std::size_t last = sorted.size() - 1;
    const double top = threshold_among(sorted, bin * last / kMaxBins, (bin + 1) * last / kMaxBins);
    if (top < sorted.back() && (tops.empty() || top > tops.back())) tops.push_back(top);
  }
  return tops;
}

}  // namespace

double roundest(double low, double high) {
  if (low <= 0 && high >= 0) return 0;
  const double middle = (low + high) / 2;
  const int largest = static_cast<int>(std::ceil(std::log10(std::max(-low, high))));
  for (int exponent = largest; exponent > largest - 15; --exponent) {
    // A division by an exact power of ten gives the double that prints shortest.
    const double power = std::pow(10.0, std::abs(exponent));
    const double near =
        exponent < 0 ? std::round(middle * power) / power : std::round(middle / power) * power;
    if (low <= near && near <= high) return near;
  }
  return middle;
}

double threshold_among(std::span<const double> sorted, std::size_t from, std::size_t to) {
  const double near = roundest(sorted[from], sorted[to]);
  const auto next = std::ranges::upper_bound(sorted, static_cast<float>(near));
  if (next == sorted.begin() || next == sorted.end()) return near;
  const double below = *(next - 1);
  if (below == std::floor(below) && *next == std::floor(*next)) return below;
  if (static_cast<float>(below) != static_cast<float>(near) || near == 0) return near;
  const double quarter = (*next - below) / 4;
  return roundest(below + quarter, *next - quarter);
}

BinnedRows::BinnedRows(Matrix<const float> own_rows, std::span<const Column> candidates,
                       const Vocabulary& vocabulary)
    : rows(own_rows) {
  std::vector<double> values(rows.rows());
  for (const Column column : candidates) {
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = column(rows[row]);
    std::vector<double> sorted;
    std::ranges::copy_if(values, std::back_inserter(sorted),
                         [](double value) { return !std::isnan(value); });
    std::ranges::sort(sorted);
    const bool labelled = vocabulary.labels_of(column) != nullptr;
    Bins bins{column, tops_of(sorted, labelled)};
    bins.count = bins.tops.size() + (labelled ? 0 : 1);
    if (sorted.empty() || (bins.count < 2 && (!labelled || sorted.size() == values.size())))
      continue;
    bins.codes.reserve(values.size());
    for (const double value : values) {
      const auto place = std::ranges::lower_bound(bins.tops, value) - bins.tops.begin();
      bins.codes.push_back(static_cast<std::uint16_t>(std::isnan(value) ? bins.count : place));
    }
    columns.push_back(std::move(bins));
  }
}

}  // namespace peephole::refine::trees
