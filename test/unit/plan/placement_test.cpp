#include "imaginary_launch.hpp"

#include "plan/job_cost.hpp"
#include "plan/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

/// Device 0 is a GPU with eight queues, and device 1 a CPU.
class Placing : public testing::Test {
protected:
  Candidate &add(double on_gpu, double on_cpu, double load = 1) {
    waiting.push_back(&jobs.emplace_back(Candidate{{{on_gpu, load}, {on_cpu}}}));
    return jobs.back();
  }

  /// Starts the next job, and returns its number of arrival and its device, or -1 for none.
  std::pair<int, int> start() {
    const auto placement = place(waiting, stations);
    if (!placement) return {-1, -1};
    const Candidate *job = waiting[placement->job];
    waiting.erase(waiting.begin() + std::ptrdiff_t(placement->job));
    const auto number = std::ranges::find(jobs, job, [](auto &one) { return &one; }) - jobs.begin();
    if (!placement->device) return {number, -1};
    Station &station = stations[*placement->device];
    const Demand &demand = job->demands[*placement->device];
    ++station.running;
    station.load += demand.load;
    station.backlog += demand.load * demand.seconds;
    return {number, *placement->device};
  }

  std::deque<Candidate> jobs;
  std::vector<const Candidate *> waiting;
  std::vector<Station> stations{{.primary = true, .queues = 8}, {}};
};

TEST_F(Placing, EachDeviceTakesTheShortestJobFromItsOwnEnd) {
  add(3, 90), add(9, 2), add(1, 90), add(9, 1), add(2, 90);
  EXPECT_EQ(start(), std::pair(2, 0));
  EXPECT_EQ(start(), std::pair(4, 0));
  EXPECT_EQ(start(), std::pair(0, 0));
  EXPECT_EQ(start(), std::pair(3, 1));
  EXPECT_EQ(start(), std::pair(-1, -1));
}

TEST_F(Placing, ADeviceStaysIdleRatherThanFinishLater) {
  for (int i = 0; i < 8; ++i) add(1, 10);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(start().second, 0);
  EXPECT_EQ(start(), std::pair(-1, -1));
  for (int i = 0; i < 8; ++i) add(1, 10);
  EXPECT_EQ(start().second, 1) << "the GPU would now reach the last job later";
}

TEST_F(Placing, TheGpuLeavesAJobToAnIdleCpuThatIsFaster) {
  add(5, 1);
  EXPECT_EQ(start(), std::pair(0, 1));
}

TEST_F(Placing, SmallRangesShareTheGpuUpToItsQueues) {
  for (int i = 0; i < 9; ++i) add(1, INFINITY, 0.01);
  for (int i = 0; i < 8; ++i) EXPECT_EQ(start(), std::pair(i, 0));
  EXPECT_EQ(start(), std::pair(-1, -1));
}

TEST_F(Placing, AJobThatOutlastsAllOthersIsSplitAfterThem) {
  add(100, 100).gains_from_split = true;
  add(1, 2);
  EXPECT_EQ(start(), std::pair(1, 0));
  EXPECT_EQ(start(), std::pair(-1, -1));
  stations[0] = {.primary = true, .queues = 8};
  EXPECT_EQ(start(), std::pair(0, -1));
}

TEST_F(Placing, ALongJobIsNotOvertakenForEver) {
  add(100, INFINITY).overtaken = tuning.most_overtakes;
  add(1, INFINITY, 0.01);
  stations[0].running = 3, stations[0].load = 3;
  EXPECT_EQ(start(), std::pair(-1, -1)) << "nothing more slips in";
  stations[0].running = 2, stations[0].load = 2;
  EXPECT_EQ(start(), std::pair(0, 0));
}

TEST(JobCost, AMeasurementOutranksTheModel) {
  ImaginaryLaunch launch(1 << 20, 1);
  launch.at(0, metadata::AccessKind::Read, 1, 0);
  launch.at(1, metadata::AccessKind::Write, 1, 0);
  const LaunchFacts facts = launch.facts();
  const Machine machine{{{.nominal_speed = 2e6, .gpu = true}, {.kind = 1, .host_cores = 16}}, 16};
  const Directory directory(4 << 20, 2);
  const std::vector<StorageState> storages(2, {&directory, 0b10});
  const Division division(facts.grid.groups, 2);
  const auto touches = touch(facts, division, division.all());
  Timings timings{std::vector<Estimate>(2), std::vector<Estimate>(2)};
  timings.alone[0].add(1);
  const auto on_cpu = [&] {
    return job_cost({machine, facts, storages, timings, 1, 0, 0b11}, touches, [] { return 0.5; })
        .candidate.demands[1]
        .seconds;
  };
  const double by_model = on_cpu();
  timings.alone[1].add(7);
  EXPECT_NEAR(on_cpu() / by_model, 7 / 0.5, 0.1);
}

} // namespace
} // namespace clcl::plan
