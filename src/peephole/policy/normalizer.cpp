#include "peephole/policy/normalizer.h"

#include <cmath>

namespace peephole {

Normalizer::Normalizer(std::size_t width)
    : means_(width), variances_(width, 1), rounded_means_(width), scales_(width, 1) {}

void Normalizer::update(Matrix<const float> rows, std::span<const std::uint8_t> counted) {
  const std::size_t width = means_.size();
  const auto added = static_cast<double>(std::ranges::count(counted, 1));
  if (added == 0) return;
  // Sums are taken around the first row, so that a large offset cancels exactly.
  const std::span<const float> origin = rows[0];
  sums_.assign(width, 0);
  square_sums_.assign(width, 0);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    if (counted[row] == 0) continue;
    const std::span<const float> values = rows[row];
    for (std::size_t i = 0; i < width; ++i) {
      const double value = static_cast<double>(values[i]) - origin[i];
      sums_[i] += value;
      square_sums_[i] += value * value;
    }
  }
  count_ += added;
  const double weight = added / count_;
  for (std::size_t i = 0; i < width; ++i) {
    const double mean = sums_[i] / added;
    const double variance = std::max(0.0, (square_sums_[i] / added) - (mean * mean));
    const double shift = origin[i] + mean - means_[i];
    means_[i] += weight * shift;
    variances_[i] =
        ((1 - weight) * (variances_[i] + (weight * shift * shift))) + (weight * variance);
  }
  derive();
}

void Normalizer::derive() {
  for (std::size_t i = 0; i < means_.size(); ++i) {
    rounded_means_[i] = static_cast<float>(means_[i]);
    scales_[i] = static_cast<float>(1 / std::sqrt(variances_[i] + 1e-8));
  }
}

void Normalizer::update_pixels(Matrix<const std::uint8_t> frames) {
  // A prime, so that the sample falls on all the places of an image in turn.
  constexpr std::size_t kEvery = 13;
  if (std::ranges::max(shades_) > 0) return;
  const std::span<const std::uint8_t> pixels = frames.values();
  for (std::size_t i = 0; i < pixels.size(); i += kEvery) ++shades_.at(pixels[i]);
  derive_pixel_scale();
}

void Normalizer::derive_pixel_scale() {
  double count = 0;
  double squares = 0;
  const auto background = static_cast<double>(std::ranges::max_element(shades_) - shades_.begin());
  for (double shade = 0; const std::uint64_t seen : shades_) {
    count += static_cast<double>(seen);
    squares += static_cast<double>(seen) * (shade - background) * (shade - background);
    ++shade;
  }
  if (count == 0) return;
  const double spread = std::max(std::sqrt(squares / count), 255.0 / kLimit);
  pixel_scale_ = {static_cast<float>(1 / spread), static_cast<float>(-background / spread)};
}

void Normalizer::save(TensorFile& file, const std::string& name) const {
  file.append(name + ".count", std::span(&count_, 1));
  file.append(name + ".mean", std::span(means_));
  file.append(name + ".variance", std::span(variances_));
  file.append(name + ".shades", std::span(shades_));
}

void Normalizer::restore(const TensorFile& file, const std::string& name) {
  file.read(name + ".count", std::span(&count_, 1));
  file.read(name + ".mean", std::span(means_));
  file.read(name + ".variance", std::span(variances_));
  file.read(name + ".shades", std::span(shades_));
  if (count_ > 0) derive();
  derive_pixel_scale();
}

}  // namespace peephole
