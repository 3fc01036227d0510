#ifdef PEEPHOLE_HAS_SUMO

#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

#include "peephole/core/error.h"
#include "peephole/tasks/sumo/program.h"
#include "peephole/tasks/sumo/simulation.h"
#include "peephole/tasks/sumo/traffic.h"
#include "tasks/driver.h"

namespace peephole::sumo {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Of this process, those that have ended but are not reaped included.
std::vector<pid_t> children() {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string status;
    std::getline(std::ifstream(entry.path() / "status"), status, '\0');
    if (status.find(fmt::format("\nPPid:\t{}\n", ::getpid())) != std::string::npos) {
      found.push_back(std::stoi(entry.path().filename()));
    }
  }
  return found;
}

TEST(SumoProcess, FurtherEnvsRunInChildrenSilentlyAndGiveTheSameTrajectory) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  {
    Driver first(traffic_task(), {1, 2});
    EXPECT_EQ(children().size(), 0);
    const std::vector<Step> expected = first.play(450);
    Driver second(traffic_task(), {7, 8});
    std::optional<Driver> third(std::in_place, traffic_task(), std::vector<std::uint64_t>{1, 2});
    EXPECT_EQ(children().size(), 2);
    second.play(3);
    EXPECT_TRUE(third->play(450) == expected);
    third.reset();
    second.reset({1, 2});
    EXPECT_TRUE(second.play(450) == expected);
  }
  const std::string errors = testing::internal::GetCapturedStderr();
  EXPECT_EQ(testing::internal::GetCapturedStdout() + errors, "");
  EXPECT_EQ(children().size(), 0);

  const Driver later(traffic_task(), {1});
  EXPECT_EQ(children().size(), 0) << "libsumo was not given back";
}

TEST(SumoProcess, TheChildIsOutOfReachOfCtrlCAndItsDeathIsAnError) {
  const Driver first(traffic_task(), {1});
  Driver second(traffic_task(), {1});
  ASSERT_EQ(children().size(), 1);
  const pid_t child = children()[0];
  EXPECT_NE(::getpgid(child), ::getpgrp());
  ::kill(child, SIGKILL);
  // Later attempts write to a socket that is known to be closed.
  for (int attempt = 0; attempt < 3; ++attempt) EXPECT_THROW(second.play(100), Error);

  Driver third(traffic_task(), {1});
  EXPECT_NO_THROW(third.play(10));
}

TEST(SumoProcessDeathTest, AProgramDiesWithItsParent) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);  // the orphan becomes ours, so that we learn how it ends
  EXPECT_EXIT(
      {
        const Program program({"sleep", "20"});
        std::raise(SIGKILL);
      },
      testing::KilledBySignal(SIGKILL), "");
  int status = 0;
  EXPECT_GT(::wait(&status), 0);
  EXPECT_TRUE(WIFSIGNALED(status));
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

volatile std::sig_atomic_t hangups = 0;

TEST(SumoProcess, AfterASignalAStoppedChildIsContinuedAndAHungOneIsKilled) {
  const auto before = std::signal(SIGHUP, [](int /*signal*/) { hangups = hangups + 1; });
  const auto signal_and_wait = [](std::vector<std::string> command) {
    Program program(std::move(command));
    program.await([&] {
      ::kill(children().at(0), SIGSTOP);
      std::raise(SIGHUP);
      program.wait_at_most(std::chrono::seconds(60));
    });
    return program.output();
  };
  EXPECT_EQ(signal_and_wait({"sh", "-c", "sleep 0.3; echo done"}), "done\n");
  EXPECT_THROW(signal_and_wait({"sleep", "600"}), Interrupted);
  EXPECT_EQ(hangups, 2) << "the program's own handler still runs";
  EXPECT_EQ(children().size(), 0);
  std::signal(SIGHUP, before);
}

TEST(SumoProcess, AForkedChildNeitherUsesNorEndsItsParentsSimulation) {
  const Driver first(traffic_task(), {1});
  std::optional<Driver> second(std::in_place, traffic_task(), std::vector<std::uint64_t>{1});
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      second->play(1);
    } catch (const Error&) {
      second.reset();
      ::_exit(0);
    }
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_NO_THROW(second->play(10));
}

TEST(SumoProcess, AMissingProgramGivesTheInstallLine) {
  EXPECT_THAT([] { Program({"netconvert-that-is-missing"}); },
              ThrowsMessage<Error>(HasSubstr("apt install sumo")));
}

TEST(SumoProcess, ASimulationThatCannotStartIsAnErrorAndFreesLibsumo) {
  const std::vector<std::string> options = {"--net-file=missing.xml", "--no-such-option"};
  EXPECT_THAT([&] { (void)simulate_in_child(options); },
              ThrowsMessage<Error>(HasSubstr("no-such-option")));
  EXPECT_THROW((void)simulate_in_process(options), Error);
  const Driver driver(traffic_task(), {1});
  EXPECT_EQ(children().size(), 0);
}

}  // namespace
}  // namespace peephole::sumo

#endif
