#include "peephole/nn/mirrored_array.h"

namespace peephole::nn {

MirroredArray::MirroredArray(const MirroredArray& other) {
  const std::span<const float> all = other.values();
  values_.assign(all.begin(), all.end());
}

std::span<float> MirroredArray::change() {
  if (stale_) download();
  device_.reset();
  return values_;
}

void MirroredArray::change_on(std::shared_ptr<const DeviceArray> device) {
  device_ = std::move(device);
  stale_ = true;
}

void MirroredArray::download() const {
  device_->download(values_);
  stale_ = false;
}

}  // namespace peephole::nn
