#pragma once

#include "peephole/nn/kernels/gemm.h"
