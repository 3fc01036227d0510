#include "peephole/core/threads.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <latch>
#include <limits>
#include <optional>
#include <thread>
#include <vector>

#include "error_matchers.h"
#include "peephole/core/cpu_quota.h"
#include "peephole/core/folder_lock.h"
#include "scratch_folder.h"

namespace peephole {
namespace {

TEST(Threads, WorkAlongsideHasAllItsPartsRunAndItsFailureRethrown) {
  for (const std::size_t threads : {1, 2, 4}) {
    std::vector<int> runs(workers_alongside(threads));
    int own = 0;
    const auto other = [&] {
      for (int job = 0; job < 200; ++job)
        in_parallel(runs.size(), [&](std::size_t worker) { ++runs[worker]; });
      fail("the other failed");
    };
    for (int turn = 0; turn < 20; ++turn)
      EXPECT_THAT([&] { alongside(threads, [&] { ++own; }, other); }, fails_with("other failed"));
    EXPECT_EQ(own, 20);
    EXPECT_THAT(runs, testing::Each(20 * 200));
  }
}

TEST(Threads, EveryWorkerRunsAndTheLowestFailureIsRethrown) {
  std::vector<int> runs(3);
  const auto job = [&](std::size_t worker) {
    ++runs[worker];
    if (worker > 0) fail("worker {}", worker);
  };
  EXPECT_THAT([&] { in_parallel(3, job); }, fails_with("worker 1"));
  EXPECT_THAT(runs, testing::ElementsAre(1, 1, 1));
}

/// It returns only if they all run at the same time.
void meet(std::size_t workers) {
  std::latch all(static_cast<std::ptrdiff_t>(workers));
  in_parallel(workers, [&](std::size_t /*worker*/) { all.arrive_and_wait(); });
}

int status_of(pid_t child) {
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

TEST(Threads, SeveralCallersAndNestedJobsEachRunEveryPartOnce) {
  std::vector<std::vector<int>> runs(3, std::vector<int>(6));
  {
    std::vector<std::jthread> callers;
    callers.reserve(runs.size());
    for (std::vector<int>& own : runs) {
      callers.emplace_back([&own] {
        for (int round = 0; round < 200; ++round) {
          in_parallel(3, [&](std::size_t outer) {
            in_parallel(2, [&](std::size_t inner) { ++own[(2 * outer) + inner]; });
          });
        }
      });
    }
  }
  EXPECT_THAT(runs, testing::Each(testing::Each(200)));
}

TEST(Threads, AForkedChildGetsThreadsOfItsOwn) {
  meet(3);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    meet(3);
    ::_exit(0);
  }
  EXPECT_EQ(status_of(child), 0);
  meet(4);
}

TEST(Threads, AvailableCoresFollowTheAffinity) {
  std::size_t cores = 0;
  std::jthread([&] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    ::sched_setaffinity(0, sizeof one, &one);
    cores = available_cores();
  }).join();
  EXPECT_EQ(cores, 1);
}

TEST(CpuQuota, IsTheLeastOfAGroupAndThoseAboveItRoundedUp) {
  const ScratchFolder folder;
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  };
  const auto quota = [&](const char* membership) {
    write("membership", membership);
    return cpu_quota(folder / "membership", folder / "groups");
  };
  write("groups/pod/cpu.max", "250000 100000\n");
  write("groups/pod/free/cpu.max", "max 100000\n");
  write("groups/pod/tight/cpu.max", "20000 100000\n");
  EXPECT_EQ(quota("0::/\n"), std::numeric_limits<std::size_t>::max());
  EXPECT_EQ(quota("0::/pod/free\n"), 3);
  EXPECT_EQ(quota("0::/pod/tight\n"), 1);

  write("groups/cpu/cpu.cfs_quota_us", "400000\n");
  write("groups/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("3:cpuset:/pod\n2:cpu,cpuacct:/docker/unseen\n0::/\n"), 4);
  write("groups/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota("2:cpu,cpuacct:/\n"), std::numeric_limits<std::size_t>::max());
}

TEST(FolderLock, IsNeitherHeldNorFreedByAForkedChild) {
  const ScratchFolder folder;
  std::optional<FolderLock> lock(std::in_place, folder / "");
  const pid_t child = ::fork();
  if (child == 0) {
    const bool held = lock->held();
    lock.reset();
    ::_exit(held ? 1 : 0);
  }
  EXPECT_EQ(status_of(child), 0);
  EXPECT_FALSE(FolderLock(folder / "").held());
  lock.reset();
  EXPECT_TRUE(FolderLock(folder / "").held());
}

}  // namespace
}  // namespace peephole
