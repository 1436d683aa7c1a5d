// Which chunks there are, where they run, and in what order.
#include "loops.hpp"

#include <algorithm>
#include <numeric>

namespace clcl::test {
namespace {

using testing::ElementsAre;

void expect_serial_result(long size, const Clauses &clauses) {
  const Ints in = squares(size);
  Ints out(size, -1);
  Ints expected = out;
  Stencil{in.data(), out.data(), 1, size - 1, 1}.run(clauses);
  clcl_spread_wait();
  Stencil{in.data(), expected.data(), 1, size - 1, 1}.run_serially();
  EXPECT_EQ(out, expected) << "schedule " << clauses.schedule << ", chunk " << clauses.chunk
                           << ", flags " << clauses.flags << ", " << clauses.devices.size()
                           << " devices, size " << size;
}

/// Chunks of 1, 2, 4, ... iterations, of which the first goes to the last device.
long doubling(long first, long /*remaining*/, int devices, int *device) {
  if (first == 0) *device = devices - 1;
  return first + 1;
}

TEST(SpreadSchedule, EachGivesTheSerialResultOnOneToFourDevices) {
  for (const auto &devices : {Ints{2}, Ints{3, 1}, Ints{2, 0, 1}, Ints{3, 2, 1, 0}})
    for (const auto schedule : {ClclSpreadStatic, ClclSpreadDynamic, ClclSpreadGuided,
                                ClclSpreadAuto, ClclSpreadUser, ClclSpreadDefault})
      for (const int flags : {0, int(ClclSpreadNowait)}) {
        for (const long chunk : {0, 7})
          for (const long size : {2, 3, 103})
            expect_serial_result(size, {devices, schedule, chunk, flags, doubling});
        for (const long chunk : {0, 96, 211})
          expect_serial_result(3001, {devices, schedule, chunk, flags, doubling});
      }
}

TEST(SpreadSchedule, ClassesAndRepeatedDevicesWork) {
  expect_serial_result(103, {{ClclSpreadCpu}});
  expect_serial_result(103, {{1, 1, 0}, ClclSpreadStatic, 7});
}

TEST(SpreadSchedule, StaticChunksGoRoundInTheOrderOfTheList) {
  // Chunks of 7, 7, 7, 7 and 3 iterations, in groups of one.
  const auto seen = observe([] { expect_serial_result(33, {{2, 0, 1}, ClclSpreadStatic, 7}); });
  EXPECT_THAT(seen.groups, ElementsAre(10, 7, 14, 0));
}

TEST(SpreadSchedule, SoDoThoseOfANowaitLoop) {
  const auto seen = observe([] {
    expect_serial_result(33, {{3, 1, 0}, ClclSpreadStatic, 7, ClclSpreadNowait});
  });
  EXPECT_THAT(seen.groups, ElementsAre(7, 10, 0, 14));
}

TEST(SpreadSchedule, DynamicChunksStayOnTheListedDevices) {
  const auto seen = observe([] { expect_serial_result(103, {{3, 1}, ClclSpreadDynamic, 2}); });
  EXPECT_THAT(seen.groups, ElementsAre(0, testing::Gt(0), 0, testing::Gt(0)));
}

TEST(SpreadSchedule, ALoneDeviceWithStagedTransfersGetsItsDataInPieces) {
  const auto seen = observe([] {
    setenv("CLCL_STAGING", "1", 1);
    setenv("CLCL_IN_PLACE", "0", 1);
    const Ints in(7'000'000, 2);
    Ints out(in.size());
    Stencil{in.data(), out.data(), 0, long(in.size())}.run({{1}});
    EXPECT_EQ(std::ranges::count(out, 5), out.size());
  });
  EXPECT_EQ(seen.launches.size(), 2U);
}

TEST(SpreadSchedule, ALaterLoopsFirstChunkDoesNotWaitForAnEarlierLoopsLast) {
  constexpr long size = 1200;
  constexpr long chunk = 2;
  const auto seen = observe([] {
    Ints a = squares(size);
    Ints b(size);
    Ints c(size);
    Stencil first{a.data(), b.data(), 1, size - 1};
    // Its halo reaches past the first loop's sections.
    Stencil second{.in = b.data(),
                   .out = c.data(),
                   .lower = 1,
                   .upper = size - 1,
                   .halo = 1,
                   .kernel = "later"};
    // Drivers compile at a kernel's first launch, which must not decide the order.
    Stencil{a.data(), c.data(), 1, 2}.run({{0}});
    Stencil{.in = a.data(), .out = c.data(), .lower = 1, .upper = 2, .kernel = "later"}.run({{1}});
    first.delay = 300'000'000;
    first.run({{0}, ClclSpreadStatic, chunk, ClclSpreadNowait | ClclSpreadDepend});
    second.run({{1}, ClclSpreadStatic, chunk, ClclSpreadNowait | ClclSpreadDepend});
    clcl_spread_wait();
    const Ints result = c;
    first.run_serially();
    second.run_serially();
    EXPECT_EQ(result, c);
  });
  double first_ends = 0;
  for (const auto &launch : seen.launches)
    if (launch.kernel == "stencil") first_ends = std::max(first_ends, launch.end);
  const auto count_later = [&](bool before) {
    return std::ranges::count_if(seen.launches, [&](const auto &launch) {
      return launch.kernel == "later" && (launch.start < first_ends) == before;
    });
  };
  EXPECT_GT(count_later(true), 1) << "only the launch that warmed up came earlier";
  EXPECT_GE(count_later(false), 2) << "two chunks read what the last one writes";
}

TEST(SpreadSchedule, ALoopThatCannotBeSplitStaysOnTheListedDevices) {
  const auto seen = observe([] {
    Ints places(64);
    std::iota(places.rbegin(), places.rend(), 0);
    Ints out(places.size());
    scatter(places, out.data(), ClclSpreadToFrom, {{2, 3}}, "mixed_scatter");
    EXPECT_EQ(out, places);
  });
  EXPECT_THAT(seen.groups, ElementsAre(0, 0, testing::Gt(0), 0));
}

TEST(SpreadSchedule, NoLoopRunsOnTheOutputOfOneThatFailed) {
  expect_error(
      [] {
        setenv("CLCL_DEVICE_MEMORY", "1M", 1);
        const Ints in(300'000);
        Ints middle(in.size());
        Ints out(10);
        Stencil{in.data(), middle.data(), 0, long(in.size())}.run(
            {{0}, ClclSpreadStatic, 0, ClclSpreadNowait});
        Stencil{middle.data(), out.data(), 0, 10}.run({{1}});
      },
      "app.c:12: error: ");
}

TEST(SpreadSchedule, ANowaitLoopThatNothingCompletesGetsAWarning) {
  expect_exit(
      [] {
        static std::array<int, 20> in, out;
        Stencil{in.data(), out.data(), 0, 20}.run({{0}, ClclSpreadStatic, 0, ClclSpreadNowait});
      },
      0, "app.c:12: warning: nothing completed this 'nowait' loop");
}

TEST(SpreadSchedule, MistakesAreLocated) {
  const auto with = [](const Clauses &clauses) {
    return [=] { expect_serial_result(20, clauses); };
  };
  expect_error(with({{0, 4}}),
               "app.c:12: error: device 4 does not exist; there are devices 0 to 3");
  expect_error(with({{ClclSpreadGpu}}), "app.c:12: error: there is no device of class 'gpu'");
  expect_error(with({{}, ClclSpreadStatic, 0, 64}), "app.c:12: error: .* flag of a later version");
  expect_error(with({{}, ClclSpreadStatic, -3}), "app.c:12: error: the chunk size is -3");
  expect_error(with({{}, ClclSpreadUser, 0, 0, [](long, long, int, int *) { return 0L; }}),
               "app.c:12: error: .* iteration 0 a size of 0");
}

} // namespace
} // namespace clcl::test
