#include "peephole/nn/kernels/instruction_set.h"

#include <hwy/targets.h>
#include <strings.h>

#include <cstdint>
#include <cstdlib>
#include <initializer_list>

namespace peephole::nn {

bool cap_instruction_set() noexcept {
  const char* cap = std::getenv("ONEDNN_MAX_CPU_ISA");
  if (cap == nullptr || *cap == '\0') cap = std::getenv("DNNL_MAX_CPU_ISA");
  if (cap == nullptr) return false;

  // oneDNN's other names are AVX-512 or later, and it ignores a name that it does not know.
  std::int64_t best = 0;
  for (const char* name : {"SSE41", "AVX"}) {
    if (strcasecmp(cap, name) == 0) best = HWY_SSE4;
  }
  for (const char* name : {"AVX2", "AVX2_VNNI", "AVX2_VNNI_2"}) {
    if (strcasecmp(cap, name) == 0) best = HWY_AVX2;
  }
  if (best == 0) return false;
  // A better target has a lower bit. DisableTargets would not last: in Highway 1.0, any later call
  // of SupportedTargets, by any library, chooses the processor's best again.
  hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() & ~(best - 1));
  return true;
}

}  // namespace peephole::nn
