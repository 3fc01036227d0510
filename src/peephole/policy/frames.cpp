#include "peephole/policy/frames.h"

namespace peephole {
namespace {

std::uint8_t to_byte(float value) { return static_cast<std::uint8_t>(value); }

void write_planes(const Part& image, std::span<const float> values,
                  std::span<std::uint8_t> planes) {
  const Part::Geometry geometry = image.geometry();
  if (geometry.interleaved == 1) {
    std::ranges::transform(values, planes.begin(), to_byte);
    return;
  }
  const std::size_t area = geometry.height * geometry.width;
  for (std::size_t plane = 0; plane < geometry.planes; ++plane) {
    const std::size_t channel = plane % geometry.interleaved;
    const std::span<const float> own = values.subspan(((plane - channel) * area) + channel);
    for (std::size_t pixel = 0; pixel < area; ++pixel) {
      planes[(plane * area) + pixel] = to_byte(own[pixel * geometry.interleaved]);
    }
  }
}

}  // namespace

Frames::Frames(const Spaces& spaces, const NetworkConfig& config)
    : spaces_(&spaces),
      frame_(spaces.pixel_width()),
      history_((config.spec.input.frames - 1) * frame_) {}

void Frames::take(Matrix<const float> observations, std::span<const std::uint8_t> starts,
                  Matrix<float> history, std::uint8_t blank) {
  const std::size_t rows = observations.rows();
  pixels_.reshape(rows, history_ + frame_);
  values_ = observations;
  if (frame_ == 0) return;
  kept_values_.reshape(rows, observations.columns() - frame_);
  values_ = kept_values_;
  for (std::size_t row = 0; row < rows; ++row) {
    if (starts[row] != 0) std::ranges::fill(history[row], 0.0F);
    std::ranges::transform(history[row], pixels_[row].begin(), to_byte);
    std::span<const float> rest = observations[row];
    const std::span<std::uint8_t> frame = pixels_[row].subspan(history_);
    std::span<std::uint8_t> planes = frame;
    auto kept = kept_values_[row].begin();
    for (const Part& part : spaces_->observation) {
      if (part.kind == Part::Kind::kImage) {
        write_planes(part, rest.first(part.width()), planes);
        planes = planes.subspan(part.width());
      } else {
        kept = std::copy_n(rest.begin(), part.width(), kept);
      }
      rest = rest.subspan(part.width());
    }
    if (blank != 0 && std::ranges::max(frame) == 0) std::ranges::fill(frame, blank);
    std::ranges::copy(pixels_[row].subspan(frame_), history[row].begin());
  }
}

}  // namespace peephole
