// Plays loops on imaginary machines.
#include "imaginary_launch.hpp"
#include "plan/edges.hpp"
#include "plan/loop_trials.hpp"
#include "plan/period.hpp"

#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

using metadata::AccessKind;

std::size_t period_of(std::string_view commands, std::size_t known = 0) {
  Journal journal;
  for (const char command : commands) journal.note(command);
  return journal.period(known);
}

TEST(Period, IsTheShortestRepetitionAfterTheSetUp) {
  EXPECT_EQ(period_of("wwaaa"), 0);
  EXPECT_EQ(period_of("wwaaaa"), 1);
  EXPECT_EQ(period_of("wwabcrabcr"), 4);
  EXPECT_EQ(period_of("aabbaabbaa"), 4);
}

TEST(Period, IncludesARareCommandUntilThatIsOverdue) {
  EXPECT_EQ(period_of("aaaaaaraaaaaaraaaaaaraaaaa"), 7);
  EXPECT_LT(period_of("aaaaaaraaaaaaraaaaaaaaaaaa"), 7);
}

TEST(Period, StandsWhenCommandsHaveChangedPlaces) { EXPECT_EQ(period_of("abcabcacbabc", 3), 3); }

constexpr std::uint64_t grid_side = 2048;
constexpr Range whole_grid{0, 4 * grid_side *grid_side};

/// Reads three rows around each element of one buffer, and writes the element of the other.
ImaginaryLaunch stencil() {
  ImaginaryLaunch launch(grid_side, grid_side);
  for (const std::int64_t row : {-1, 0, 1})
    launch.at(0, AccessKind::Read, 1, grid_side, row * std::int64_t(grid_side));
  launch.at(1, AccessKind::Write, 1, grid_side);
  return launch;
}

ImaginaryLaunch all_to_all() {
  ImaginaryLaunch launch(grid_side, grid_side);
  launch.anywhere(0, AccessKind::Read);
  launch.at(1, AccessKind::Write, 1, grid_side);
  return launch;
}

TEST(Edges, AreTheRowsThatNeedTheHalo) {
  const ImaginaryLaunch launch = stencil();
  const Division rows(launch.facts().grid.groups, 1);
  const auto row = [](std::uint64_t y) {
    return Range{4 * grid_side * y, 4 * grid_side * (y + 1)};
  };
  const GroupRange share{100 * grid_side, 100 * grid_side};
  std::vector<Region> awaited{Region(row(99)) | row(200), {}};
  EXPECT_EQ(inner_groups(launch.facts(), rows, share, awaited),
            (GroupRange{101 * grid_side, 98 * grid_side}));
  awaited[0] = row(200);
  EXPECT_EQ(inner_groups(launch.facts(), rows, share, awaited),
            (GroupRange{100 * grid_side, 99 * grid_side}));
  awaited = {{}, row(150)};
  EXPECT_EQ(inner_groups(launch.facts(), rows, share, awaited).count, 0)
      << "it would be overwritten";
}

/// Kernels that swap two buffers, which are on the first GPU. Each takes that a millisecond.
class PlayedLoop : public testing::Test {
protected:
  void add_gpu(double speed, double link = 45e9) {
    machine.devices.push_back({0, 1e6, 1, 1, 0, 2e-5, false, {1e-5, 8e9, 8e9, 0, link}, true});
    speeds.push_back(speed);
  }

  void record(const std::vector<ImaginaryLaunch> &kernels, double seconds = 1e-3) {
    Directory directory(whole_grid.end, speeds.size());
    directory.written(memory_of(0), whole_grid);
    loop.restart(kernels.size());
    for (std::uint64_t i = 0; !loop.full(); ++i)
      loop.add(i % kernels.size(), kernels[i % kernels.size()].facts(), 1,
               std::array<Loop::Operand, 2>{{{i % 2, {&directory}}, {1 - i % 2, {&directory}}}});
    for (Loop::Site &site : loop.sites()) {
      site.alone.clear();
      for (const double speed : speeds) site.alone.push_back(seconds / speed);
      site.beside = site.alone;
      site.timed = ~DeviceSet();
      site.heavy = true;
      site.weight = seconds;
    }
  }
  Loop::Candidate best(DeviceSet available = ~DeviceSet()) {
    return loop.candidates(machine, 0, available).at(0);
  }

  /// Runs the loop for two seconds of work, of which a second takes `cost(layout)` in truth.
  /// Returns the time that all took.
  double run(const std::function<double(const Layout &)> &cost) {
    trials = {};
    double time = 0;
    double length = 0.01;
    for (double work = 0; work < 2;) {
      const Layout layout = trials.layout();
      const LoopTrials::Stretch recorded{6e-3 * cost(layout), 6e-3};
      const double part = std::clamp(length / cost(layout), 1e-3, std::max(1e-3, 2 - work));
      const LoopTrials::Stretch measured{part * cost(layout), part};
      length = trials.review(loop, machine, devices, history, recorded, measured).seconds;
      work += recorded.work + measured.work;
      time += recorded.seconds + measured.seconds;
      changes += layout != trials.layout() ? 1 : 0;
    }
    return time;
  }

  Machine machine;
  std::vector<double> speeds;
  Loop loop;
  LoopTrials trials;
  LoopTrials::Devices devices{0, ~DeviceSet(), ~DeviceSet()};
  LoopHistory history;
  unsigned changes = 0;
};

TEST_F(PlayedLoop, AStencilIsSharedByRowsThoughNoLaunchRepaysTheMove) {
  for (int i = 0; i < 4; ++i) add_gpu(1);
  record({stencil()});
  const Loop::Candidate found = best();
  EXPECT_EQ(found.layout.weights, std::vector<double>(4, grid_side / 4.0));
  EXPECT_EQ(found.layout.dimensions.at(0), 1);
  EXPECT_LT(found.cost, 0.3);
  EXPECT_GT(found.move, 1e-4);
  EXPECT_EQ(best(0b0101).layout.devices(), 0b0101);
}

TEST_F(PlayedLoop, SharesFollowTheSpeeds) {
  add_gpu(1), add_gpu(0.5);
  record({stencil()});
  EXPECT_NEAR(best().layout.weights[0] / grid_side, 2.0 / 3, 0.01);
}

TEST_F(PlayedLoop, AGpuThatWasFastOnOneKernelIsExpectedToBeOnTheOthers) {
  add_gpu(1), add_gpu(1);
  record({stencil(), stencil()});
  Loop::Site &timed = loop.sites().front(), &untimed = loop.sites().back();
  timed.alone[1] = timed.beside[1] = timed.alone[0] / 4;
  untimed.timed = only(0);
  loop.extend_timings(machine, 0);
  EXPECT_DOUBLE_EQ(untimed.alone[1], untimed.alone[0] / 4);
}

TEST_F(PlayedLoop, ExploresOnlyOnceThereIsALayoutToReturnTo) {
  add_gpu(1), add_gpu(1);
  record({stencil()}, 20e-6);
  loop.sites().front().timed = only(0);
  trials.review(loop, machine, devices, history, {0.01, 0.01}, {0.1, 0.1});
  EXPECT_EQ(trials.layout().devices(), only(0));
  const auto advice = trials.review(loop, machine, devices, history, {0.01, 0.01}, {0.1, 0.1});
  EXPECT_TRUE(has(trials.layout().devices(), 1));
  EXPECT_GE(advice.seconds, 10 * 20e-6) << "one period would be mostly latency";
}

TEST_F(PlayedLoop, BriefLaunchesMoveToAFasterGpuThoughTheirForecastsAreTooHigh) {
  add_gpu(1), add_gpu(2);
  record({stencil()}, 20e-6);
  const double forecast = loop.price(machine, Layout::single(1, 2), 0).cost;
  run([&](const Layout &layout) { return forecast * (layout.devices() == only(1) ? 0.5 : 0.9); });
  EXPECT_EQ(trials.layout().devices(), only(1));
}

TEST_F(PlayedLoop, AGpuInASlowSlotSitsOutOnlyIfMuchCrossesIt) {
  add_gpu(1), add_gpu(1, 1e9), add_gpu(1);
  record({stencil()}, 5e-3);
  EXPECT_EQ(best().layout.devices(), 0b111);
  loop = {};
  record({all_to_all()}, 5e-3);
  EXPECT_EQ(best().layout.devices(), 0b101);
}

TEST_F(PlayedLoop, AKernelThatCannotSplitKeepsItsNeighbourAtHome) {
  add_gpu(1, 12e9), add_gpu(1, 12e9);
  ImaginaryLaunch whole = stencil();
  whole.forbid_splitting();
  record({stencil(), whole});
  EXPECT_EQ(best().layout, Layout::single(0, 2));
}

TEST_F(PlayedLoop, ALayoutThatMeasuresFasterStaysAndIsRemembered) {
  for (int i = 0; i < 4; ++i) add_gpu(1);
  record({stencil()});
  const auto cost = [](const Layout &layout) { return layout.dimensions.empty() ? 1 : 0.27; };
  EXPECT_LT(run(cost), 0.6);
  EXPECT_EQ(changes, 1);
  const std::size_t outcomes = history.outcomes.size();
  EXPECT_LT(run(cost), 0.57);
  EXPECT_EQ(history.outcomes.size(), outcomes);
}

TEST_F(PlayedLoop, AWrongForecastCostsLittleAndLessTheNextTime) {
  for (int i = 0; i < 8; ++i) add_gpu(1);
  record({stencil()});
  const auto cost = [](const Layout &layout) { return layout.dimensions.empty() ? 1 : 3; };
  EXPECT_LT(run(cost), 2 * 1.1);
  EXPECT_GT(changes, 1);
  EXPECT_LT(run(cost), 2 * 1.02);
  EXPECT_TRUE(trials.on_trial() || trials.layout().dimensions.empty());
}

TEST_F(PlayedLoop, AKernelIsKeptOnTheDeviceThatHasBeenFastestAlone) {
  add_gpu(1), add_gpu(1);
  record({stencil()});
  history.weights[0] = 1e-3;
  EXPECT_FALSE(history.keeps(0, 0));
  run([](const Layout &layout) { return layout == Layout::single(0, 2) ? 1 : 2; });
  EXPECT_TRUE(history.keeps(0, 0));
  EXPECT_FALSE(history.keeps(0, 1));
  EXPECT_FALSE(history.keeps(1, 0));
}

TEST_F(PlayedLoop, ATwinThatWasNeverTimedMayProveFaster) {
  add_gpu(1, 12e9), add_gpu(1, 12e9);
  record({all_to_all()});
  loop.sites().front().timed = only(0);
  run([](const Layout &layout) { return layout == Layout::single(1, 2) ? 0.25 : 1; });
  EXPECT_EQ(trials.layout(), Layout::single(1, 2));
}

TEST_F(PlayedLoop, LeavesAGpuThatAnotherProcessHasTaken) {
  add_gpu(1), add_gpu(1);
  record({stencil()});
  run([](const Layout &layout) { return layout.dimensions.empty() ? 1 : 0.5; });
  ASSERT_EQ(trials.layout().devices(), 0b11);
  devices.available = 0b01;
  trials.review(loop, machine, devices, history, {1, 2}, {1, 2});
  EXPECT_FALSE(has(trials.layout().devices(), 1));
}

} // namespace
} // namespace clcl::plan
