#include "imaginary_launch.hpp"

#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

using metadata::AtomicOp;
using enum metadata::AccessKind;

TEST(MergePlan, AStencilOnEightDevicesNeedsItsSliceAndHalo) {
  ImaginaryLaunch launch(100, 80);
  for (const int row : {-100, 0, 100}) launch.at(0, Read, 1, 100, row);
  launch.at(1, Write, 1, 100);
  const Plan plan = launch.split(8, 1);
  EXPECT_EQ(plan.merges[0].strategy, std::nullopt);
  EXPECT_EQ(plan.merges[1].strategy, MergeStrategy::Slice);
  const auto &touches = plan.pieces[3].touches;
  EXPECT_EQ(touches[0].need, Region(Range{29 * 400, 41 * 400}));
  EXPECT_EQ(touches[1].own, Region(Range{30 * 400, 40 * 400}));
  EXPECT_TRUE(touches[1].need.empty());
}

TEST(MergePlan, AWriteThatMayNotHappenNeedsTheOldBytes) {
  ImaginaryLaunch launch(100, 1);
  launch.at(1, Write, 1, 0).certain = false;
  EXPECT_EQ(launch.split(2, 0).pieces[1].touches[1].need, Region(Range{200, 400}));
}

TEST(MergePlan, AKernelWithAHazardGetsOneChunkAtMost) {
  ImaginaryLaunch launch(100, 80);
  launch.anywhere(1, Write);
  launch.forbid_splitting();
  EXPECT_EQ(choose_division(launch.facts(), 4).all().count, 8000U);
  EXPECT_EQ(launch.split(4, 1).refusal, "it recurses");
  EXPECT_EQ(launch.split(1, 1).pieces.at(0).touches[1].own, Region(Range{0, 32000}));
}

TEST(MergePlan, AWritableImageThatIsNeverWrittenNeedsNoMerge) {
  ImaginaryLaunch launch(100, 80);
  launch.make_image(1);
  launch.at(0, Write, 1, 100);
  const Plan plan = launch.split(4, 1);
  EXPECT_EQ(plan.refusal, "");
  EXPECT_EQ(plan.merges[1].strategy, std::nullopt);
}

TEST(MergePlan, ColumnsArePacked) {
  ImaginaryLaunch launch(100, 80);
  launch.at(1, Write, 1, 100);
  const Plan plan = launch.split(4, 0);
  EXPECT_EQ(plan.merges[1].strategy, MergeStrategy::Packed);
  EXPECT_EQ(plan.pieces[1].touches[1].own, Region(Stripes{100, 100, 400, 80}));
}

TEST(MergePlan, TheDivisionMakesWritesContiguous) {
  ImaginaryLaunch rows(100, 80);
  rows.at(1, Write, 1, 100);
  EXPECT_EQ(choose_division(rows.facts(), 3).dimension(), 1);
  ImaginaryLaunch transpose(100, 80);
  transpose.at(0, Read, 1, 100);
  transpose.at(1, Write, 80, 1);
  EXPECT_EQ(choose_division(transpose.facts(), 3).dimension(), 0);
}

TEST(MergePlan, UnknownStoresOfOneWidthAreCompared) {
  ImaginaryLaunch launch(100, 1);
  launch.anywhere(1, Write);
  const Plan plan = launch.split(2, 0);
  EXPECT_EQ(plan.merges[1].strategy, MergeStrategy::Diff);
  EXPECT_EQ(plan.merges[1].contested, Region(Range{0, 400}));
  EXPECT_EQ(plan.pieces[0].touches[1].need, Region(Range{0, 400}));

  launch.anywhere(1, Write).width = 1;
  EXPECT_EQ(launch.split(2, 0).refusal, "k.cl:7: work-groups may reach the same bytes of 'b' with "
                                        "stores that are not all of one width and aligned to it");
}

TEST(MergePlan, AtomicsCombineOnlyAmongTheirOwnKind) {
  ImaginaryLaunch launch(100, 1);
  launch.anywhere(0, Atomic).atomic = AtomicOp::Add;
  launch.anywhere(1, Atomic).atomic = AtomicOp::SMax;
  const Plan plan = launch.split(2, 0);
  EXPECT_EQ(plan.merges[0].strategy, MergeStrategy::Combine);
  EXPECT_EQ(plan.merges[1].operation, AtomicOp::SMax);
  launch.alias();
  EXPECT_FALSE(launch.split(2, 0).refusal.empty());
}

TEST(MergePlan, AtomicsInOwnSlicesNeedNoMergeUnlessOthersReadThem) {
  ImaginaryLaunch launch(100, 1);
  launch.at(0, Atomic, 1, 0);
  EXPECT_EQ(launch.split(2, 0).merges[0].strategy, MergeStrategy::Slice);
  launch.anywhere(0, Read);
  EXPECT_FALSE(launch.split(2, 0).refusal.empty());
}

TEST(MergePlan, ArgumentsThatShareStorageMergeAsOne) {
  ImaginaryLaunch launch(100, 1);
  launch.at(0, Write, 1, 0);
  launch.at(1, Write, 1, 0, 1);
  EXPECT_EQ(launch.split(2, 0).merges[0].strategy, MergeStrategy::Slice);
  launch.alias();
  EXPECT_EQ(launch.split(2, 0).merges[0].contested, Region(Range{200, 204}));
}

} // namespace
} // namespace clcl::plan
