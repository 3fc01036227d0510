#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "peephole/core/matrix.h"

namespace peephole::nn {

/// Floats that lie on a device, such as a GPU.
class DeviceArray {
 public:
  DeviceArray() = default;
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  virtual ~DeviceArray() = default;

  virtual void download(std::span<float> to) const = 0;
};

/// Floats that a device may go on changing. They are downloaded only when they are read, as for
/// a checkpoint, and that first read must not race with another. A copy is on the host alone.
class MirroredArray {
 public:
  explicit MirroredArray(std::size_t size) : values_(size) {}
  MirroredArray(const MirroredArray& other);
  MirroredArray(MirroredArray&&) noexcept = default;
  MirroredArray& operator=(const MirroredArray& other) { return *this = MirroredArray(other); }
  MirroredArray& operator=(MirroredArray&&) noexcept = default;
  ~MirroredArray() = default;

  [[nodiscard]] std::span<const float> values() const {
    if (stale_) download();
    return values_;
  }
  /// For a change on the host, which outdates the device's values.
  [[nodiscard]] std::span<float> change();

  /// Call anew for each change on the device.
  void change_on(std::shared_ptr<const DeviceArray> device);
  /// Null unless the last change was on a device.
  [[nodiscard]] const DeviceArray* on_device() const { return device_.get(); }

 private:
  void download() const;

  mutable Buffer<float> values_;
  mutable bool stale_ = false;
  std::shared_ptr<const DeviceArray> device_;
};

}  // namespace peephole::nn
