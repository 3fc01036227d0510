#include "peephole/nn/kernels/lookup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/kernels/lookup.cpp"
#include <hwy/foreach_target.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

template <bool kAdds>
void gather_as(Matrix<const float> table, Matrix<const std::uint32_t> numbers,
               Matrix<float> joined) {
  for (std::size_t row = 0; row < numbers.rows(); ++row) {
    float* to = joined[row].data();
    for (const std::uint32_t number : numbers[row]) {
      const float* from = table[number].data();
      for_lanes(table.columns(), [=](auto d, std::size_t i) HWY_ATTR {
        if constexpr (kAdds) {
          add_to(d, hn::LoadU(d, from + i), to + i);
        } else {
          hn::StoreU(hn::LoadU(d, from + i), d, to + i);
        }
      });
      to += table.columns();
    }
  }
}

void gather(Matrix<const float> table, Matrix<const std::uint32_t> numbers, Matrix<float> joined,
            bool adds) {
  (adds ? gather_as<true> : gather_as<false>)(table, numbers, joined);
}

void scatter_add(Matrix<const float> joined, Matrix<const std::uint32_t> numbers,
                 Matrix<float> table) {
  for (std::size_t row = 0; row < numbers.rows(); ++row) {
    const float* from = joined[row].data();
    for (const std::uint32_t number : numbers[row]) {
      float* to = table[number].data();
      for_lanes(table.columns(),
                [=](auto d, std::size_t i) HWY_ATTR { add_to(d, hn::LoadU(d, from + i), to + i); });
      from += table.columns();
    }
  }
}

void unpack_pixels(std::span<const std::uint64_t> words, std::size_t run, PixelScale scale,
                   std::span<float> values) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words.data());
  if (const std::size_t padded = (run + 7) / 8 * 8; padded != run) {
    for (float* value = values.data(); value != values.data() + values.size(); bytes += padded) {
      for (std::size_t i = 0; i < run; ++i)
        *value++ = (static_cast<float>(bytes[i]) * scale.factor) + scale.offset;
    }
    return;
  }
  for_lanes(values.size(), [=](auto d, std::size_t i) HWY_ATTR {
    const hn::Rebind<std::uint8_t, decltype(d)> narrow;
    const hn::RebindToSigned<decltype(d)> wide;
    const auto whole = hn::ConvertTo(d, hn::PromoteTo(wide, hn::LoadU(narrow, bytes + i)));
    hn::StoreU(hn::MulAdd(whole, hn::Set(d, scale.factor), hn::Set(d, scale.offset)), d,
               &values[i]);
  });
}

}  // namespace
}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peephole::nn {

HWY_EXPORT(gather);
HWY_EXPORT(scatter_add);
HWY_EXPORT(unpack_pixels);

void gather(Matrix<const float> table, Matrix<const std::uint32_t> numbers, Matrix<float> joined) {
  HWY_DYNAMIC_DISPATCH(gather)(table, numbers, joined, false);
}

void gather_add(Matrix<const float> table, Matrix<const std::uint32_t> numbers,
                Matrix<float> joined) {
  HWY_DYNAMIC_DISPATCH(gather)(table, numbers, joined, true);
}

void scatter_add(Matrix<const float> joined, Matrix<const std::uint32_t> numbers,
                 Matrix<float> table) {
  HWY_DYNAMIC_DISPATCH(scatter_add)(joined, numbers, table);
}

void unpack_pixels(std::span<const std::uint64_t> words, std::size_t run, PixelScale scale,
                   std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(unpack_pixels)(words, run, scale, values);
}

}  // namespace peephole::nn
#endif
