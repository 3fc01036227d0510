#pragma once

#include <vector>

#include "peephole/audit/options.h"
#include "peephole/core/settings.h"

namespace peephole::audit {

/// Every setting of an audit, which is all that it takes but for the roles of the columns. A number
/// whose default is NaN is unset until it is given. One that `changes_on_resume` may differ from
/// the value under which a designer's saved answers were given.
[[nodiscard]] std::vector<Setting> declared_settings();

/// The defaults, then `overrides`. A setting that has no field in Options is read from
/// `configure(options.settings)`.
[[nodiscard]] Settings configure(const Overrides& overrides);

/// Whether the method is other than that of release 0.1.
[[nodiscard]] inline bool is_robust(const Settings& settings) {
  return settings.text("method") == "robust";
}

/// `options`, with each of its `settings` that has a field copied to that field. Throws if a value
/// is not allowed.
[[nodiscard]] Options resolved(Options options);

}  // namespace peephole::audit
