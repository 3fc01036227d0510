#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace peephole::nn {

/// While it lives, this thread treats numbers below 1e-38 as 0. Gradients fade to that size along
/// a sequence, and x86 processors take up to a hundred times longer over them. A task's own code
/// never runs under it.
class FlushDenormals {
 public:
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
#ifdef __x86_64__
  FlushDenormals() { _mm_setcsr(before_ | kFlushInputsAndResults); }
  ~FlushDenormals() { _mm_setcsr(before_); }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned before_ = _mm_getcsr();
#else
  FlushDenormals() = default;
  ~FlushDenormals() = default;
#endif
};

}  // namespace peephole::nn
