#include "peephole/nn/weights.h"

#include <atomic>
#include <cmath>

namespace peephole::nn {
namespace {

std::uint64_t new_version() {
  static std::atomic<std::uint64_t> latest = 0;
  return ++latest;
}

}  // namespace

Initializer scaled_normal(double gain) {
  return [gain](Matrix<float> weights, Random& random) {
    const double deviation = gain / std::sqrt(static_cast<double>(weights.rows()));
    for (std::size_t row = 0; row < weights.rows(); ++row) {
      for (float& weight : weights[row]) weight = static_cast<float>(deviation * random.normal());
    }
  };
}

Initializer constant(float value) {
  return [value](Matrix<float> weights, Random& /*random*/) {
    for (std::size_t row = 0; row < weights.rows(); ++row) std::ranges::fill(weights[row], value);
  };
}

Slot Layout::add(std::string name, std::size_t rows, std::size_t columns, Initializer initializer) {
  constexpr std::size_t kLine = 16;
  const Slot slot{size_, rows, columns};
  entries_.push_back({std::move(name), slot, std::move(initializer)});
  size_ += (slot.size() + kLine - 1) / kLine * kLine;
  return slot;
}

Weights::Weights(const Layout& layout, Random random) : values_(layout.size()) {
  const std::span<float> all = change();
  for (const Layout::Entry& entry : layout.entries()) {
    entry.initializer(entry.slot.matrix(all).slice_rows(0, entry.slot.rows - entry.spare_rows),
                      random);
  }
}

std::span<float> Weights::change() {
  version_ = new_version();
  return values_.change();
}

void Weights::change_on(std::shared_ptr<const DeviceArray> device) {
  version_ = new_version();
  values_.change_on(std::move(device));
}

}  // namespace peephole::nn
