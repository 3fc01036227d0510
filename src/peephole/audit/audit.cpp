#include "peephole/audit/audit.h"

#include "peephole/audit/auditor.h"
#include "peephole/audit/settings.h"
#include "peephole/core/error.h"

namespace peephole::audit {

Result run(const Records& records, const Options& options,
           const std::function<void()>& check_interrupt) {
  const Options whole = resolved(options);
  Auditor auditor(records, whole, check_interrupt);
  auditor.run();
  if (auditor.entries().empty()) {
    fail(
        "there is nothing to test: no spare column varies, and no episode has a second step. Is "
        "--episode missing?");
  }
  return auditor.result();
}

}  // namespace peephole::audit
