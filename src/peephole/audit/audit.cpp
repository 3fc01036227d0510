#include "peephole/audit/audit.h"

#include "peephole/audit/auditor.h"
#include "peephole/audit/settings.h"
#include "peephole/core/error.h"

namespace peephole::audit {

Result run_on(const DataFrame& frame, const Options& options,
              const std::function<void()>& check_interrupt) {
  const Options whole = resolved(options);
  Auditor auditor(frame, whole, check_interrupt);
  auditor.run();
  if (auditor.entries().empty()) {
    fail(
        "there is nothing to test: no spare column varies, and no episode has a second step. Is "
        "--episode missing?");
  }
  return auditor.result();
}

Result run(const Records& records, const Options& options,
           const std::function<void()>& check_interrupt) {
  return run_on(records.frame(), options, check_interrupt);
}

}  // namespace peephole::audit
