#include "peephole/audit/audit.h"

#include "peephole/audit/inquiry.h"
#include "peephole/core/error.h"

namespace peephole::audit {

Result run(const Records& records, const Options& options, const std::function<void()>& pulse) {
  Inquiry inquiry(records, options, pulse);
  inquiry.run();
  if (inquiry.entries().empty()) {
    fail(
        "there is nothing to test: no spare column varies, and no episode has a second step. Is "
        "--episode missing?");
  }
  return inquiry.result();
}

}  // namespace peephole::audit
