// Which device gets which work-groups.
#include "fixture.hpp"
#include "kernels.clcl.h"

#include <numeric>

namespace clcl::test {
namespace {

using testing::Each;
using testing::Ge;
using Shares = std::vector<std::uint64_t>;

class Schedules : public WithKernels {
protected:
  /// Launches `groups` work-groups, checks that each ran once, and returns how many each device
  /// ran.
  Shares shares(const Schedule &schedule, std::size_t groups) const {
    const Shares before = report_of(context, "add").groups;
    const Buffer values(context, std::vector<int>(groups * group, 1));
    Kernel(program, "add").with(schedule)({{groups * group}, {group}}, values, 2);
    EXPECT_THAT(read_ints(values), Each(3));
    Shares shares = report_of(context, "add").groups;
    for (std::size_t d = 0; d < device_count; d++) shares[d] -= before[d];
    EXPECT_EQ(std::reduce(shares.begin(), shares.end()), groups);
    return shares;
  }
};

TEST_F(Schedules, StaticSharesEqually) {
  EXPECT_THAT(shares(Schedule("static"), 7 * device_count), Each(7));
  EXPECT_THAT(shares(Schedule("static"), 7 * device_count + 1), Each(testing::AnyOf(7, 8)));
}

TEST_F(Schedules, FixedChunksGoRoundInTheOrderOfTheDevices) {
  for (std::size_t groups = 4; groups <= 6 * device_count + 1; groups++) {
    Shares expected(device_count);
    for (std::size_t g = 0; g < groups; g++) expected[g / 3 % device_count]++;
    EXPECT_EQ(shares(Schedule("static,3"), groups), expected);
  }
}

TEST_F(Schedules, WeightsSetTheShares) {
  std::vector<double> weights;
  Shares expected;
  for (std::size_t d = 0; d < device_count; d++) {
    weights.push_back(0.25 * (d + 1));
    expected.push_back(5 * (d + 1));
  }
  EXPECT_EQ(shares(Schedule::weighted(weights), std::reduce(expected.begin(), expected.end())),
            expected);
}

TEST_F(Schedules, AWeightOfZeroLeavesADeviceOut) {
  std::vector<double> weights(device_count, 1);
  weights.front() = 0;
  EXPECT_EQ(shares(Schedule::weighted(weights), 30).front(), 0U);
}

TEST_F(Schedules, DynamicGivesEveryDeviceWholeChunks) {
  for (const std::uint64_t share : shares(Schedule("dynamic,5"), 20 * device_count)) {
    EXPECT_GE(share, 5U);
    EXPECT_EQ(share % 5, 0U);
  }
}

TEST_F(Schedules, GuidedGivesEveryDeviceAChunk) {
  EXPECT_THAT(shares(Schedule("guided"), 50 * device_count), Each(Ge(1U)));
  EXPECT_THAT(shares(Schedule("guided"), device_count), Each(1));
}

TEST_F(Schedules, AUsersFunctionPlacesChunks) {
  const auto schedule = Schedule::custom([&](std::uint64_t groups, std::size_t devices) {
    EXPECT_EQ(devices, device_count);
    return std::vector<Chunk>{{2, devices - 1}, {groups - 5, 0}, {3, devices - 1}};
  });
  Shares expected(device_count);
  expected.front() = 12;
  expected.back() = 5;
  EXPECT_EQ(shares(schedule, 17), expected);
}

TEST_F(Schedules, AUsersFunctionMayLeaveChunksToAnyDevice) {
  const auto schedule = Schedule::custom([](std::uint64_t groups, std::size_t) {
    std::vector<Chunk> chunks(groups / 2, {2});
    chunks.front().device = 0;
    chunks.back().device = 1;
    return chunks;
  });
  for (const std::uint64_t share : shares(schedule, 8 * device_count)) EXPECT_EQ(share % 2, 0U);
  EXPECT_EQ(report_of(context, "add").split_launches, 1U);
}

TEST_F(Schedules, AContextOfOneDeviceDoesNotSplit) {
  const Context single({context.devices().back()});
  const Buffer values(single, 8 * group * sizeof(int));
  Kernel(Program(single, kernels_cl), "number")({{8 * group}, {group}}, values);
  EXPECT_EQ(read_ints(values), indices(8 * group));
  EXPECT_EQ(report_of(single, "number").split_launches, 0U);
  EXPECT_EQ(report_of(single, "number").groups, Shares{8});
}

} // namespace
} // namespace clcl::test
