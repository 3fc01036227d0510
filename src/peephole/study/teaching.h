#pragma once

#include "peephole/policy/policy.h"
#include "peephole/refine/teacher.h"

namespace peephole::study {

/// `policy`, which must outlive the result, as a teacher for `refine::run`. Its memory follows the
/// actions that were taken, whoever chose them. Throws unless its actions are Discrete.
[[nodiscard]] refine::Teacher teacher_of(const Policy& policy);

}  // namespace peephole::study
