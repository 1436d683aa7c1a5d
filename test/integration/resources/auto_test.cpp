// What the `auto` schedule chooses where the answer is beyond doubt on any machine.
#include "fixture.hpp"
#include "resources/driver_spy.hpp"

#include <sched.h>

namespace clcl::test {
namespace {

const char *const auto_kernels = R"(
uint churn(uint value, int steps) {
  for (int i = 0; i < steps; i++) value = value * (2 * value + 1) + 12345;
  return value;
}
kernel void plainly_long(global uint *io, int steps) {
  io[get_global_id(0)] = churn(io[get_global_id(0)], steps);
}
// Only timing can tell how long this takes.
kernel void secretly_long(global uint *io, global const int *steps) {
  io[get_global_id(0)] = churn(io[get_global_id(0)], *steps);
}
kernel void touch(global uint *io) { io[get_global_id(0)] += 1; }
)";

/// A process's worth of state: the timings are stored when it ends.
class OneRun {
public:
  static constexpr std::size_t items = 256;
  static constexpr int steps = 500'000;

  /// `auto` never waits for a device that is still building, so this does.
  OneRun() {
    const Buffer values(context, indices(items));
    Kernel(program, "touch").with(Schedule("static"))({{items}, {4}}, values);
  }

  /// Launches a kernel that takes a core a tenth of a second or more. Returns all its launches.
  KernelReport run_long(std::string_view kernel) const {
    const Buffer values(context, std::vector<int>(items, 3)), secret(context, std::array{steps});
    const Kernel run(program, kernel);
    kernel == "plainly_long" ? run({{items}, {4}}, values, steps)
                             : run({{items}, {4}}, values, secret);
    unsigned expected = 3;
    for (int i = 0; i < steps; i++) expected = expected * (2 * expected + 1) + 12345;
    EXPECT_THAT(read_ints(values), testing::Each(int(expected)));
    return report_of(context, kernel);
  }

  Context context;
  Program program = Program::from_source(context, auto_kernels);
};

/// Starts without any timings.
class WithoutHistory : public WithVariables {
protected:
  WithoutHistory() { set("CLCL_CACHE_DIR", cache.path()); }

  ScratchFolder cache;
};

class Auto : public WithoutHistory {
  void SetUp() override {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) < 2)
      GTEST_SKIP() << "two devices cannot gain anything on one core";
  }
};

TEST_F(Auto, ALaunchThatLooksLongIsSplitAtFirstSight) {
  const KernelReport report = OneRun().run_long("plainly_long");
  EXPECT_EQ(report.split_launches, 1U) << report.reason;
}

TEST_F(Auto, AnotherProcessKnowsWhatWasTimedUnlessTheFileIsDamaged) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The child runs this test from its start, and takes its parent's cache.
  if (const char *shared = std::getenv("TEST_SHARED_CACHE")) {
    set("CLCL_CACHE_DIR", shared);
    std::filesystem::remove(cache.path());
  }
  set("TEST_SHARED_CACHE", cache.path());
  const auto time_it = [] {
    const OneRun run;
    std::exit(int(run.run_long("secretly_long").split_launches));
  };
  ASSERT_EXIT(time_it(), testing::ExitedWithCode(0), "");
  const KernelReport report = OneRun().run_long("secretly_long");
  EXPECT_EQ(report.split_launches, 1U) << report.reason;

  for (const auto &file : std::filesystem::directory_iterator(cache.path() / "timings"))
    std::filesystem::resize_file(file, file.file_size() / 2);
  EXPECT_EQ(OneRun().run_long("secretly_long").split_launches, 0U);
}

TEST_F(Auto, TinyLaunchesStayWhole) {
  const OneRun run;
  const Buffer values(run.context, indices(16));
  const Kernel kernel(run.program, "plainly_long");
  for (int i = 0; i < 300; i++) kernel({{16}, {4}}, values, 0);
  EXPECT_EQ(read_ints(values), indices(16));
  const KernelReport report = report_of(run.context, "plainly_long");
  EXPECT_EQ(report.split_launches, 0U);
  EXPECT_THAT(report.reason, testing::HasSubstr("too short"));
}

TEST_F(Auto, UnusedBuffersCostTheMembersNothing) {
  for (const char *in_place : {"0", "1"})
    for (const char *list : {"0", "0,1"}) {
      set("CLCL_IN_PLACE", in_place);
      DriverSpy spy;
      const Context context(devices(list));
      spy.take();
      std::vector<Buffer> buffers;
      buffers.reserve(1000);
      for (int i = 0; i < 1000; i++) buffers.emplace_back(context, indices(100));
      EXPECT_EQ(read_ints(buffers[500]), indices(100));
      EXPECT_EQ(spy.take().allocations, 0U);
    }
}

/// The second device is far slower than the first, or has the same cores.
using UselessDevice = WithoutHistory;

TEST_F(UselessDevice, IsLeftOutWithAReason) {
  const OneRun run;
  for (int i = 0; i < 3; i++) run.run_long("plainly_long");
  const KernelReport report = report_of(run.context, "plainly_long");
  EXPECT_THAT(report.groups, testing::ElementsAre(3 * OneRun::items / 4, 0));
  EXPECT_NE(report.reason, "");
}

/// The second device is like the first, but remote. `tools/dev remote` runs these.
using Remote = Auto;

TEST_F(Remote, JoinsComputeBoundWorkOnceItIsTimed) {
  const OneRun run;
  KernelReport report = run.run_long("plainly_long");
  EXPECT_EQ(report.groups[1], 0U) << "it is no twin of the local device";
  // It is timed in the background, after it has compiled the kernel.
  for (int i = 0; i < 100 && report.split_launches == 0; i++) report = run.run_long("plainly_long");
  EXPECT_GT(report.split_launches, 0U) << report.reason;
}

TEST_F(Remote, IsLeftOutWhereItsLinkCostsMoreThanItSaves) {
  set("CLCL_DEVICES", "1,0");
  const OneRun run;
  std::vector<int> values(1 << 22);
  const Buffer buffer = Buffer::wrap(run.context, values);
  for (int i = 0; i < 60; i++) {
    Kernel(run.program, "plainly_long")({{values.size()}, {64}}, buffer, 0);
    buffer.acquire();
  }
  const KernelReport report = report_of(run.context, "plainly_long");
  EXPECT_EQ(report.groups[0], 0U);
  EXPECT_NE(report.reason, "");
}

} // namespace
} // namespace clcl::test
