#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "errors.h"
#include "peephole/policy/backend.h"

namespace peephole::python {

inline constexpr std::string_view kPyTorch = "PyTorch";

/// A view, which Python must not keep. PyTorch cannot wrap a read-only array.
template <typename T>
nb::object lent(Matrix<T> matrix) {
  using Plain = std::remove_const_t<T>;
  static Plain nothing{};
  const auto stride = static_cast<std::int64_t>(matrix.stride());
  return nb::cast(
      nb::ndarray<nb::numpy, Plain>(matrix.empty() ? &nothing : const_cast<Plain*>(matrix.data()),
                                    {matrix.rows(), matrix.columns()}, {}, {stride, 1}),
      nb::rv_policy::reference);
}

template <typename T>
nb::object lent(std::span<T> values) {
  using Plain = std::remove_const_t<T>;
  return nb::cast(nb::ndarray<nb::numpy, Plain>(const_cast<Plain*>(values.data()), {values.size()}),
                  nb::rv_policy::reference);
}

/// A flat tensor. Its transfers call compiled methods and no Python code, so no signal's handler
/// cuts a checkpoint short inside them.
class TorchArray final : public nn::DeviceArray {
 public:
  /// Needs the GIL.
  explicit TorchArray(nb::object tensor);

  void download(std::span<float> to) const override;
  void upload(std::span<const float> from) const;
  /// From the device if they were last changed there, and otherwise from the host.
  void load(const nn::Weights& weights) const;

 private:
  SharedObject tensor_, from_numpy_;
};

/// Acts through peephole.backends.torch.backend.Backend. The library encodes the values that are
/// not pixels, and PyTorch does the rest.
class TorchBackend final : public Backend {
 public:
  /// Needs the GIL. `open` is as for `torch_backends`.
  TorchBackend(const nb::object& open, Spaces spaces, NetworkConfig config);

  [[nodiscard]] const nn::Layout& layout() const override { return layout_; }
  [[nodiscard]] std::size_t state_width() const override { return state_width_; }
  /// PyTorch reports its own lack of memory.
  [[nodiscard]] double bytes_per_row() const override { return encoder_.bytes_per_row(); }

  Outputs forward(const nn::Weights& weights, const Normalizer& normalizer, const Inputs& inputs,
                  Matrix<float> state) override;
  /// Throws, as gradients stay on the device.
  void backward(const nn::Weights& weights, Matrix<float> parameter_gradient,
                std::span<float> value_gradient, std::span<float> gradients) override;

  /// For each row, side by side: the features, the previous action and reward, the slots, 0 at a
  /// start and otherwise 1, and then `spare` columns. It holds until the next call.
  Matrix<float> encode(const nn::Weights& weights, const Normalizer& normalizer,
                       const Inputs& inputs, std::size_t spare = 0);
  [[nodiscard]] const nb::object& python() const { return *backend_; }

 private:
  nn::Layout layout_;
  Encoder encoder_;
  std::size_t parameter_width_;
  std::size_t slots_;
  std::size_t state_width_ = 0;
  SharedObject backend_;
  /// Made on the first step, as some backends are asked only for their layout.
  std::optional<TorchArray> weights_;
  std::optional<std::uint64_t> version_;
  Table<float> encoded_, outputs_, parameters_, values_;
};

}  // namespace peephole::python
