#pragma once

namespace peephole::nn {

/// Holds Highway's kernels to the instruction set that ONEDNN_MAX_CPU_ISA, or else
/// DNNL_MAX_CPU_ISA, allows oneDNN, so that one variable gives the rounding of an older processor.
/// The limit holds for every user of Highway in the process. Returns whether there is one.
bool cap_instruction_set() noexcept;

/// Set as a program that has any kernel is loaded, and so before the first dispatch.
inline const bool kInstructionSetIsCapped = cap_instruction_set();

}  // namespace peephole::nn
