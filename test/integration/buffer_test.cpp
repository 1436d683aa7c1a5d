// What the host sees of buffers that devices share, and how many bytes that moves.
#include "fixture.hpp"

#include <cstdlib>
#include <thread>
#include <utility>

namespace clcl::test {
namespace {

class Buffers : public WithKernels {
protected:
  void add(const Buffer &values, int amount) const {
    kernel("add")({{values.size() / sizeof(int)}, {group}}, values, amount);
  }
};

TEST_F(Buffers, PartialWritesAndReadsMeetTheDevicesResults) {
  const Buffer values(context, std::vector<int>(240));
  add(values, 1);
  const std::vector<int> patch(100, 50);
  values.write(patch.data(), 100 * sizeof(int), 70 * sizeof(int));
  add(values, 1);

  int around_the_edge[2];
  values.read(around_the_edge, sizeof around_the_edge, 169 * sizeof(int));
  EXPECT_THAT(around_the_edge, testing::ElementsAre(51, 2));
  std::vector<int> expected(240, 2);
  std::fill_n(expected.begin() + 70, 100, 51);
  EXPECT_EQ(read_ints(values), expected);
  EXPECT_EQ(report_of(context, "add").split_launches, 2U);
}

TEST_F(Buffers, SlicesOverlapAndNeedNoAlignment) {
  const Buffer all(context, std::vector<int>(200));
  const Buffer middle = all.slice(3 * sizeof(int), 160 * sizeof(int));
  add(middle, 1);
  add(all.slice(101 * sizeof(int), 96 * sizeof(int)), 10);
  add(middle.slice(7 * sizeof(int), 120 * sizeof(int)), 100);

  std::vector<int> expected(200);
  for (int i = 0; i < 200; i++)
    expected[i] = (i >= 3 && i < 163) + 10 * (i >= 101 && i < 197) + 100 * (i >= 10 && i < 130);
  EXPECT_EQ(read_ints(all), expected);
  EXPECT_EQ(report_of(context, "add").split_launches, 3U);
}

TEST_F(Buffers, AWrappedArrayIsCurrentAfterAcquire) {
  std::vector<int> array(120, 5);
  const Buffer values = Buffer::wrap(context, array);
  add(values, 1);
  EXPECT_EQ(values.acquire(), array.data());
  EXPECT_THAT(array, testing::Each(6));

  array.assign(120, 20);
  add(values, 1);
  values.acquire(Buffer::Use::Read);
  EXPECT_THAT(array, testing::Each(21));
}

TEST_F(Buffers, ThreadsShareAContext) {
  for (const Device &device : context.devices())
    if (device.name.starts_with("Oclgrind"))
      GTEST_SKIP() << "Oclgrind may crash if a buffer is made while a kernel runs";
  std::vector<std::jthread> threads;
  for (int amount = 1; amount <= 4; amount++) {
    threads.emplace_back([this, amount] {
      const Buffer values(context, std::vector<int>(96));
      for (int round = 0; round < 10; round++) add(values, amount);
      EXPECT_THAT(read_ints(values), testing::Each(10 * amount));
    });
  }
  threads.clear();
  EXPECT_EQ(report_of(context, "add").split_launches, 40U);
}

/// Byte counts are known only when no device works on the host's own memory.
class Traffic : public Buffers {
protected:
  void SetUp() override {
    const char *in_place = std::getenv("CLCL_IN_PLACE");
    if (!in_place || in_place != std::string("0")) GTEST_SKIP() << "needs CLCL_IN_PLACE=0";
  }
  std::uint64_t bytes_moved() const {
    context.finish();
    return context.report().bytes_moved;
  }
};

TEST_F(Traffic, DataStaysWhereItWasMade) {
  const Buffer values(context, std::vector<int>(1200));
  EXPECT_EQ(bytes_moved(), 0U);
  for (int round = 0; round < 5; round++) add(values, 1);
  EXPECT_EQ(bytes_moved(), values.size());
  EXPECT_THAT(read_ints(values), testing::Each(5));
  EXPECT_EQ(bytes_moved(), 2 * values.size());
}

TEST_F(Traffic, WhatAKernelOverwritesIsNotUploaded) {
  const Buffer values(context, std::vector<int>(1200, -1));
  kernel("number")({{1200}, {group}}, values);
  EXPECT_EQ(bytes_moved(), 0U);
  EXPECT_EQ(read_ints(values), indices(1200));
}

TEST_F(Traffic, AnIteratedStencilMovesOnlyHalos) {
  constexpr int n = 96, steps = 12;
  std::vector<int> expected = indices(std::size_t{n} * n), spare = expected;
  Buffer in(context, expected), out(context, expected);
  std::uint64_t moved_to_start = 0;
  for (int step = 0; step < steps; step++) {
    if (step == 2) moved_to_start = bytes_moved();
    kernel("smooth")({{n, n}, {group, group}}, in, out, n);
    std::swap(in, out);
    for (int y = 1; y < n - 1; y++)
      for (int i = y * n + 1; i < (y + 1) * n - 1; i++)
        spare[i] =
            (expected[i - n] + expected[i - 1] + expected[i] + expected[i + 1] + expected[i + n]) %
            1000;
    std::swap(expected, spare);
  }

  // At each border, a row goes out of one device and into the other, in both directions.
  const std::uint64_t halos = (device_count - 1) * 4 * n * sizeof(int);
  EXPECT_LE(moved_to_start, 2 * (in.size() + halos));
  EXPECT_LE(bytes_moved() - moved_to_start, (steps - 2) * halos);
  EXPECT_GE(bytes_moved() - moved_to_start, (steps - 2) * halos * (n - 2) / n);
  EXPECT_EQ(read_ints(in), expected);
  EXPECT_EQ(report_of(context, "smooth").split_launches, steps);
}

} // namespace
} // namespace clcl::test
