// Independent launches through the C++ interface.
#include "fixture.hpp"
#include "resources/driver_spy.hpp"

#include <future>
#include <latch>
#include <thread>

namespace clcl::test {
namespace {

/// Each step is a permutation, so the result tells the input and the number of steps.
const char *const job_kernels = R"(
kernel void grind(global uint *out, global const uint *in, int steps) {
  uint value = in[get_global_id(0)];
  for (int i = 0; i < steps; i++) value = value * (2 * value + 1) + 12345;
  out[get_global_id(0)] = value;
})";

/// One work-group, so that nothing can be split.
class Grinding : public WithVariables {
protected:
  static constexpr std::size_t items = 4, bytes = items * sizeof(int);
  static constexpr int brief = 300'000;

  /// Timings from an earlier run would change what becomes a job.
  Grinding() { set("CLCL_CACHE_DIR", cache.path()); }

  void open() { grind.emplace(Program::from_source(context.emplace(), job_kernels), "grind"); }
  void launch(const Buffer &out, const Buffer &in, int steps) const {
    (*grind)({{items}, {items}}, out, in, steps);
  }
  Buffer holding(int value, std::size_t count = items) const {
    return {*context, std::vector<int>(count, value)};
  }
  static auto ground(unsigned value, int steps) {
    for (int i = 0; i < steps; i++) value = value * (2 * value + 1) + 12345;
    return testing::Each(int(value));
  }
  KernelReport report() const { return report_of(*context, "grind"); }

  ScratchFolder cache;
  DriverSpy spy;
  std::optional<Context> context;
  std::optional<Kernel> grind;
};

class SideQueues : public Grinding {
protected:
  SideQueues() {
    set("CLCL_QUEUES", "4");
    // Without staging, a job's transfers would wait in the device's own queue.
    set("CLCL_STAGING", "1");
    open();
  }
};

TEST_F(SideQueues, LaunchesThatOnlyShareAnInputOverlap) {
  const Buffer in = holding(3), first = holding(0), second = holding(0);
  spy.hold_next_launch();
  launch(first, in, brief);
  auto overtaking = std::async(std::launch::async, [&] {
    launch(second, in, 2 * brief);
    return read_ints(second);
  });
  EXPECT_EQ(overtaking.wait_for(std::chrono::minutes(2)), std::future_status::ready)
      << "the second launch waits for the first";
  spy.let_go();
  EXPECT_THAT(overtaking.get(), ground(3, 2 * brief));
  EXPECT_THAT(read_ints(first), ground(3, brief));
  EXPECT_EQ(report().job_launches, 1U);
}

TEST_F(SideQueues, AChainIsNoJob) {
  const Buffer one = holding(3), other = holding(0);
  for (int i = 0; i < 3; i++) launch(other, one, brief), launch(one, other, brief);
  EXPECT_THAT(read_ints(one), ground(3, 6 * brief));
  EXPECT_EQ(report().job_launches, 0U);
}

TEST_F(SideQueues, JobsOnOverlappingSlicesKeepTheirOrder) {
  const Buffer busy = holding(1), all = holding(3, 3 * items);
  const auto part = [&](std::size_t index) { return all.slice(index * bytes, bytes); };
  launch(busy, busy, brief);
  launch(part(1), part(0), 20 * brief);
  launch(part(2), part(1), brief);
  launch(part(0), part(0), 2 * brief);
  EXPECT_THAT(read_ints(part(0)), ground(3, 2 * brief));
  EXPECT_THAT(read_ints(part(2)), ground(3, 21 * brief));
  EXPECT_GT(report().job_launches, 0U);
}

TEST_F(SideQueues, AWriteWaitsForTheJobsThatRead) {
  const Buffer busy = holding(1), in = holding(3), out = holding(0);
  launch(busy, busy, brief);
  launch(out, holding(5), 20 * brief);
  launch(out, in, brief);
  in.write(std::vector<int>(items, 4));
  EXPECT_THAT(read_ints(out), ground(3, brief));
}

TEST_F(SideQueues, AWrappedArrayIsFreeOnceItsBufferHasGone) {
  const Buffer busy = holding(1), out = holding(0);
  launch(busy, busy, brief);
  launch(out, holding(5), 20 * brief);
  std::vector<int> array(items, 3);
  launch(out, Buffer::wrap(*context, array), brief);
  std::ranges::fill(array, 9);
  EXPECT_THAT(read_ints(out), ground(3, brief));
}

using Jobs = Grinding;

TEST_F(Jobs, OfSeveralThreadsSpreadOverTheDevices) {
  open();
  constexpr int threads = 6;
  std::latch ready(threads);
  std::vector<std::jthread> users;
  users.reserve(threads);
  for (int user = 0; user < threads; user++)
    users.emplace_back([&, user] {
      const Buffer values = holding(user);
      ready.arrive_and_wait();
      for (int i = 0; i < 4; i++) launch(values, values, 4 * brief);
      EXPECT_THAT(read_ints(values), ground(user, 16 * brief));
    });
  users.clear();
  EXPECT_EQ(report().launches, 4 * threads);
  EXPECT_THAT(report().groups, testing::Each(testing::Gt(0U)));
}

TEST_F(Jobs, ThatDoNotFitTogetherTakeTurns) {
  constexpr std::size_t users = 6, words = 6 << 10, one_buffer = words * sizeof(int);
  // Returns the most bytes that a device held.
  const auto run_all = [&] {
    open();
    spy.take();
    std::vector<Buffer> buffers;
    buffers.reserve(users);
    for (std::size_t user = 0; user < users; user++) buffers.push_back(holding(user, words));
    for (const Buffer &values : buffers) launch(values, values, 4 * brief);
    std::vector<std::jthread> threads(users);
    for (std::size_t user = 0; user < users; user++)
      threads[user] = std::jthread([&, user] {
        for (int i = 0; i < 4; i++) launch(buffers[user], buffers[user], brief);
        EXPECT_THAT(read_ints(buffers[user].slice(0, bytes)), ground(user, 8 * brief));
      });
    threads.clear();
    return spy.take().peak_bytes;
  };
  EXPECT_GE(run_all(), 2 * one_buffer);
  EXPECT_GT(report().job_launches, 0U);
  set("CLCL_DEVICE_MEMORY", "40K");
  EXPECT_EQ(run_all(), one_buffer);
}

} // namespace
} // namespace clcl::test
