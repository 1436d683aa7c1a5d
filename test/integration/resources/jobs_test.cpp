// Independent launches through the C++ interface.
#include "fixture.hpp"

#include <latch>
#include <thread>

namespace clcl::test {
namespace {

const char *const job_kernels = R"(
kernel void grind(global uint *out, global const uint *in, int steps) {
  uint value = in[get_global_id(0)];
  for (int i = 0; i < steps; i++) value = value * value + 12345;
  out[get_global_id(0)] = value;
})";

/// One work-group, so that nothing can be split.
class Grinding : public WithVariables {
protected:
  static constexpr std::size_t items = 4, bytes = items * sizeof(int);
  static constexpr int brief = 300'000;

  void open() { grind.emplace(Program::from_source(context.emplace(), job_kernels), "grind"); }
  void launch(const Buffer &out, const Buffer &in, int steps) const {
    (*grind)({{items}, {items}}, out, in, steps);
  }
  Buffer holding(int value, std::size_t count = items) const {
    return {*context, std::vector<int>(count, value)};
  }
  static auto ground(unsigned value, int steps) {
    for (int i = 0; i < steps; i++) value = value * value + 12345;
    return testing::Each(int(value));
  }
  KernelReport report() const { return report_of(*context, "grind"); }

  std::optional<Context> context;
  std::optional<Kernel> grind;
};

class SideQueues : public Grinding {
protected:
  SideQueues() {
    set("CLCL_QUEUES", "4");
    open();
  }
};

TEST_F(SideQueues, LaunchesThatOnlyShareAnInputOverlap) {
  const Buffer in = holding(3), first = holding(0), second = holding(0);
  launch(first, in, brief);
  launch(second, in, 2 * brief);
  EXPECT_THAT(read_ints(second), ground(3, 2 * brief));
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
  set("CLCL_DEVICE_MEMORY", "40K");
  open();
  std::vector<std::jthread> users;
  users.reserve(6);
  for (int user = 0; user < 6; user++)
    users.emplace_back([&, user] {
      const Buffer values = holding(user, 6 << 10);
      for (int i = 0; i < 4; i++) launch(values, values, brief);
      EXPECT_THAT(read_ints(values.slice(0, bytes)), ground(user, 4 * brief));
    });
}

} // namespace
} // namespace clcl::test
