#include "imaginary_launch.hpp"
#include "plan/balance.hpp"

#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

constexpr DeviceModel core{.kind = 0, .nominal_speed = 2000, .host_cores = 1};
constexpr DeviceModel many_cores{1, 32000, 16, 16, 16, 1e-4};
constexpr DeviceModel gpu{2, 2e6, 135000, 132, 0, 2e-5, true, {1.5e-5, 25e9, 25e9}};

/// A copy of 256 MiB from one buffer to another, with both on the host at first.
class Balance : public testing::Test {
protected:
  static constexpr std::uint64_t groups = 64 << 20;
  static constexpr Range all{0, 4 * groups};

  void set_up(std::vector<DeviceModel> devices, unsigned cores, DeviceSet in_place) {
    launch.at(0, metadata::AccessKind::Read, 1, 0);
    launch.at(1, metadata::AccessKind::Write, 1, 0);
    timings = {std::vector<Estimate>(devices.size()), std::vector<Estimate>(devices.size())};
    directories.assign(2, Directory(all.end, devices.size()));
    for (Directory &directory : directories) {
      directory.written(MemoryId::Host, all);
      storages.push_back({&directory, in_place});
    }
    machine = {std::move(devices), cores};
    plans.emplace(facts.emplace(launch.facts()).kernel);
  }

  void takes(std::size_t device, double seconds) { timings.alone[device] = {seconds / units, 3}; }
  Situation situation() const { return {machine, *facts, storages, timings, units, 0, ready}; }
  Decision decide() { return balancer.decide(situation(), *plans); }

  static double share(const Decision &decision, std::size_t device) {
    double sum = 0;
    for (const Chunk &chunk : decision.chunks)
      sum += chunk.device == device ? chunk.groups.count : 0;
    return sum / groups;
  }

  /// Leaves the data where the decision's chunks would.
  void carry_out(const Decision &decision) {
    for (const auto &[range, device] : decision.chunks)
      for (Directory &directory : directories)
        directory.written(memory_of(*device), Range{4 * range.first, 4 * range.end()});
  }

  ImaginaryLaunch launch{groups, 1};
  std::optional<LaunchFacts> facts;
  Machine machine;
  std::vector<Directory> directories;
  std::vector<StorageState> storages;
  Timings timings;
  double units = 10.0 * groups;
  DeviceSet ready = ~DeviceSet();
  std::optional<PlanCache> plans;
  Balancer balancer;
};

TEST_F(Balance, EqualDevicesShareALongLaunchAtFirstSight) {
  set_up(std::vector(8, core), 8, 0xff);
  const Decision decision = decide();
  EXPECT_EQ(decision.devices, 0xff);
  EXPECT_EQ(share(decision, 5), 0.125);
  EXPECT_GT(decision.chunks.size(), 64) << "uneven work needs pieces to take over";
  EXPECT_EQ(decision.group_seconds.size(), 8);
}

TEST_F(Balance, UsesNoMoreDevicesThanTheHostHasCores) {
  set_up(std::vector(3, core), 2, 0b111);
  takes(0, 1);
  EXPECT_EQ(decide().devices, 0b011);
}

TEST_F(Balance, LeavesOutADeviceThatIsStillBuilding) {
  set_up(std::vector(2, core), 2, 0b11);
  takes(0, 1);
  ready = 0b01;
  EXPECT_EQ(decide().devices, 0b01);
}

TEST_F(Balance, DropsASplitThatTwiceGainedNothingAndRetriesItLater) {
  set_up(std::vector(2, core), 2, 0b11);
  takes(0, 1);
  timings.corrections[0b11].add(2);
  EXPECT_EQ(decide().devices, 0b11);
  timings.corrections[0b11].add(2);
  EXPECT_EQ(decide().devices, 0b01);
  for (int i = 0; i < 32; ++i) timings.note_decision(0b01, 0);
  EXPECT_EQ(decide().devices, 0b11);
}

TEST_F(Balance, AnUnknownKernelStaysOnTheGpu) {
  set_up({gpu, many_cores}, 16, 0b10);
  const Decision decision = decide();
  EXPECT_EQ(decision.devices, 0b01);
  EXPECT_GT(decision.chunks.size(), 2) << "its transfers should overlap its work";
}

TEST_F(Balance, AGpuStreamsInWholeWaves) {
  DeviceModel model = gpu;
  model.gpu = true;
  set_up({model}, 16, 0);
  takes(0, 1e-3);
  const std::vector<Chunk> chunks = decide().chunks;
  ASSERT_GT(chunks.size(), 2);
  EXPECT_EQ(chunks[0].groups.count % (2 * model.saturation), 0);
}

TEST_F(Balance, AFarSlowerDeviceIsNeitherProbedNorUsed) {
  set_up({gpu, many_cores}, 16, 0b10);
  takes(0, 0.5);
  timings.seconds = 100;
  EXPECT_EQ(groups_to_probe(situation(), 1, 0.5), std::nullopt);
  takes(1, 1750);
  EXPECT_EQ(decide().devices, 0b01);
}

TEST_F(Balance, ACpuIsProbedWhenTransfersDominate) {
  set_up({gpu, many_cores}, 16, 0b10);
  takes(0, 0.0003);
  timings.seconds = 0.02;
  EXPECT_NE(groups_to_probe(situation(), 1, decide().seconds), std::nullopt);
  Situation brief_run = situation();
  brief_run.seconds_in_process = 0.005;
  EXPECT_EQ(groups_to_probe(brief_run, 1, decide().seconds), std::nullopt)
      << "earlier runs do not count";
}

TEST_F(Balance, EvenDevicesShareDataThatIsOnTheHost) {
  set_up({gpu, many_cores}, 16, 0b10);
  takes(0, 0.0003);
  takes(1, 0.015);
  EXPECT_NEAR(share(decide(), 1), 0.5, 0.1);
}

TEST_F(Balance, DataThatTheHostLeavesAloneMovesToThePrimary) {
  set_up({gpu, many_cores}, 16, 0b10);
  takes(0, 0.0003);
  takes(1, 0.015);
  for (StorageState &storage : storages) storage.returns = false;
  EXPECT_EQ(decide().devices, 0b01);
}

TEST_F(Balance, APartitionMovesOnlyIfOneLaunchRepaysThat) {
  set_up(std::vector(2, core), 2, 0);
  for (StorageState &storage : storages) storage.returns = false;
  takes(0, 1);
  const Decision first = decide();
  carry_out(first);
  takes(1, 1.06);
  EXPECT_EQ(share(decide(), 0), share(first, 0));
  takes(1, 9);
  EXPECT_NEAR(share(decide(), 0), 0.9, 0.02);
}

TEST_F(Balance, ARemoteDeviceHelpsOnlyIfItsLinkAllows) {
  set_up({core, {.kind = 1, .nominal_speed = 2000, .link = {1e-3, 1e8, 1e8}}}, 1, 0b01);
  takes(0, 0.1);
  takes(1, 0.1);
  EXPECT_EQ(decide().devices, 0b01);
  takes(0, 100);
  takes(1, 100);
  EXPECT_NEAR(share(decide(), 1), 0.49, 0.01);
}

TEST_F(Balance, AnUnsplittableKernelTriesASimilarDeviceOnceItHasRunLong) {
  launch.forbid_splitting();
  set_up({core, {.kind = 1, .nominal_speed = 2000, .host_cores = 1}}, 2, 0b11);
  takes(0, 1);
  timings.seconds = 5;
  EXPECT_EQ(decide().devices, 0b01);
  timings.seconds = 50;
  EXPECT_EQ(decide().devices, 0b10);
  takes(1, 1.5);
  EXPECT_EQ(decide().devices, 0b01);
  EXPECT_EQ(decide().chunks.size(), 1);
}

TEST(Estimate, IgnoresAColdStartAndAnOutlierButFollowsAChange) {
  Estimate estimate;
  for (const double sample : {9.0, 1.0, 1.0, 7.0, 1.0}) estimate.add(sample);
  EXPECT_EQ(estimate.value, 1);
  for (const double sample : {5.0, 5.0, 5.0}) estimate.add(sample);
  EXPECT_EQ(estimate.value, 5);
}

TEST(History, ARetryForgetsOnlyWhatSpeaksAgainstOtherDevices) {
  Timings timings{std::vector<Estimate>(2), std::vector<Estimate>(2)};
  timings.corrections = {{0b01, {0.5, 3}}, {0b10, {2, 3}}};
  for (std::uint64_t i = 0; i < tuning.decisions_between_retries; ++i)
    timings.note_decision(0b11, 0);
  EXPECT_EQ(timings.correction(0b01), 0.5);
  EXPECT_EQ(timings.correction(0b10), 1);
}

TEST(History, OnlyASimilarLaunchLendsItsRates) {
  KernelHistory history(1);
  history.timings(Shape::of(1000, 50, 64)).alone[0].add(1e-9);
  EXPECT_TRUE(history.timings(Shape::of(1500, 50, 64)).knows(0));
  EXPECT_FALSE(history.timings(Shape::of(1000, 5000, 64)).knows(0));
  EXPECT_FALSE(history.timings(Shape::of(1000, 50, 8)).knows(0));
}

} // namespace
} // namespace clcl::plan
