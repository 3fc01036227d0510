#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "peephole/core/matrix.h"
#include "peephole/nn/kernels/small_gemm.h"

namespace peephole::nn {

/// The type that the factors of a product are rounded to. Sums and results are always f32.
enum class Precision : std::uint8_t { kF32, kBf16 };

/// Whether this processor can multiply in `precision`.
[[nodiscard]] bool supports(Precision precision);

/// One matrix product on the calling thread: a SmallGemm, or oneDNN's if it is large or in bf16. It
/// keeps a plan or packed weights between calls, so keep one for each place that needs a product.
class Gemm {
 public:
  enum class Form : std::uint8_t { kPlain, kLeftTransposed, kRightTransposed };

  /// With `adds`, the product is added to the result.
  Gemm(Form form, Precision precision, bool adds = false);
  Gemm(Gemm&& other) noexcept;
  Gemm& operator=(Gemm&& other) noexcept;
  ~Gemm();

  /// `result` = `left` x `right`, one of them transposed as the form says. No matrix may have
  /// gaps between its rows. With `right_version`, `right` is packed once, and read again only
  /// when the version changes.
  void operator()(const Matrix<const float>& left, const Matrix<const float>& right,
                  const Matrix<float>& result, std::optional<std::uint64_t> right_version = {},
                  const Epilogue& after = {});

 private:
  class Plan;
  Form form_;
  Precision precision_;
  bool adds_;
  std::unique_ptr<Plan> plan_;
  SmallGemm small_;
};

}  // namespace peephole::nn
