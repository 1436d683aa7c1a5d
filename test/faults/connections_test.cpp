// Which runs of a command ask NVIDIA's driver for only one connection.
#include "exec/drivers/connections.hpp"
#include "support/scratch.hpp"

#include <chrono>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace clcl::test {
namespace {

class Connections : public testing::Test {
protected:
  static constexpr const char *variable = "CUDA_DEVICE_MAX_CONNECTIONS";

  static int asked_for() {
    const char *value = std::getenv(variable);
    return value != nullptr ? std::stoi(value) : 0;
  }

  /// Plays a run in a child. Returns the number that a driver would see, or 0 if none is set.
  static int run(bool several_queues = false, int milliseconds = 0) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      const int before = asked_for();
      auto limit = exec::limit_connections();
      const int seen = asked_for();
      limit.reset();
      if (several_queues) exec::note_several_queues();
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      std::exit(asked_for() == before ? seen : 99);
    }
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  const ScratchFolder scratch;
  const ScopedVariable cache{"CLCL_CACHE_DIR", scratch.path()};
};

TEST_F(Connections, AreLimitedAfterARunThatNeededNoMore) {
  EXPECT_EQ(run(false, 600), 0);
  EXPECT_EQ(run(true, 600), 1);
  EXPECT_EQ(run(), 0) << "the last run had time to overlap its queues";
  EXPECT_EQ(run(), 1);
}

TEST_F(Connections, AreNotLimitedAfterARunThatWasKilled) {
  run();
  if (const pid_t child = fork(); child == 0)
    _exit(exec::limit_connections() ? 0 : 1);
  else
    waitpid(child, nullptr, 0);
  EXPECT_EQ(run(), 0);
}

TEST_F(Connections, StayAsTheUserHasSetThem) {
  run();
  const ScopedVariable chosen(variable, "16");
  EXPECT_EQ(run(), 16);
}

} // namespace
} // namespace clcl::test
