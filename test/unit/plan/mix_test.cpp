#include "plan/mix.hpp"

#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

TEST(Mix, SmallLaunchesHaveAPhysicalGroupForEachLogicalOne) {
  EXPECT_EQ(physical_groups({1, 2}, {16}, {16}, 100), 32U);
  EXPECT_EQ(physical_groups({1, 4}, {10}, {3}, 100), 40U);
  EXPECT_EQ(physical_groups({1, 4}, {1}, {10}, 100), 16U);
}

TEST(Mix, LargeLaunchesInProportionDoNotLoop) {
  EXPECT_EQ(physical_groups({1, 4}, {1'000'000}, {3'000'000}, 100), 4'000'000U);
}

TEST(Mix, TheFarLongerLaunchLoopsIfItMayAndStillFillsTheDevice) {
  const std::uint64_t groups = physical_groups({1, 2}, {1}, {1'000'000}, 100);
  EXPECT_GT(groups, 2'000U);
  EXPECT_LT(groups, 100'000U);
  EXPECT_EQ(physical_groups({1, 2}, {1}, {1'000'000, false}, 100), 2'000'000U);
}

} // namespace
} // namespace clcl::plan
