#pragma once

#include <cstddef>
#include <span>

namespace peephole::audit {

/// P(T > t) for Student's t.
[[nodiscard]] double student_tail(double t, double freedom);
/// The t with this tail.
[[nodiscard]] double student_quantile(double tail, double freedom);

/// One p-value from those of independent observations: the squares of their normal scores are
/// summed over those below a half. The null is a mixture of chi-squares with binomial weights.
[[nodiscard]] double combined(std::span<const double> p_values);

/// The greatest p-value that Benjamini and Hochberg's procedure rejects at `level`, or -1.
[[nodiscard]] double discovery_threshold(std::span<const double> p_values, double level);

}  // namespace peephole::audit
