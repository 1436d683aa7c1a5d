// Limits on child processes and on threads.
#include "exec/system/process.hpp"
#include "exec/system/threads.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>

namespace clcl::exec {
namespace {

TEST(Processes, OneThatEndsWithinTheLimitGivesItsStatus) {
  const int status =
      run_process({"sh", "-c", "exit 3"}, "/dev/null", "/dev/null", std::chrono::seconds(60));
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

TEST(Processes, OneThatHangsIsKilledAndReaped) {
  std::error_code code;
  try {
    run_process({"sleep", "600"}, "/dev/null", "/dev/null", std::chrono::milliseconds(50));
  } catch (const std::system_error &error) {
    code = error.code();
  }
  EXPECT_EQ(code, std::errc::timed_out);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
}

TEST(Threads, GetADeepStackWhereTheProgramHasOne) {
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_STACK, &usual), 0);
  const rlimit raised{usual.rlim_max, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_STACK, &raised), 0);
  std::size_t bytes = 0;
  Strand().post([&] {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
  });
  setrlimit(RLIMIT_STACK, &usual);
  EXPECT_GE(bytes, std::min<rlim_t>(raised.rlim_cur, 512 << 20));
}

} // namespace
} // namespace clcl::exec
