#include "peephole/core/threads.h"

#include <vector>

#include "error_matchers.h"

namespace peephole {
namespace {

TEST(Threads, EveryWorkerRunsAndTheLowestFailureIsRethrown) {
  std::vector<int> runs(3);
  const auto job = [&](std::size_t worker) {
    ++runs[worker];
    if (worker > 0) fail("worker {}", worker);
  };
  EXPECT_THAT([&] { in_parallel(3, job); }, fails_with("worker 1"));
  EXPECT_THAT(runs, testing::ElementsAre(1, 1, 1));
}

}  // namespace
}  // namespace peephole
