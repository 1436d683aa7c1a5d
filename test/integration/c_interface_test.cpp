// clcl.h
#include "fixture.hpp"
#include "kernels.clcl.h"

#include <clcl/clcl.h>

#include <thread>
#include <utility>

namespace clcl::test {
namespace {

class CInterface : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_EQ(clcl_create_context(nullptr, &context), CL_SUCCESS) << clcl_last_error();
    ASSERT_EQ(clcl_create_buffer(context, sizeof values, indices(8).data(), &buffer), CL_SUCCESS);
  }
  void TearDown() override {
    EXPECT_EQ(clcl_release_context(context), CL_SUCCESS);
    EXPECT_EQ(clcl_release_buffer(buffer), CL_SUCCESS);
    EXPECT_EQ(clcl_release_kernel(kernel), CL_SUCCESS);
  }

  ClclContext *context = nullptr;
  ClclBuffer *buffer = nullptr;
  ClclKernel *kernel = nullptr;
  const ClclRange range{.dimensions = 1, .global = {8}, .local = {4}};
  int values[8] = {};
};

TEST_F(CInterface, RunsAnEmbeddedKernelAfterItsContextWasReleased) {
  ASSERT_EQ(clcl_create_kernel(context, &kernels_cl, nullptr, "reverse_groups", &kernel),
            CL_SUCCESS);
  ASSERT_EQ(clcl_release_context(std::exchange(context, nullptr)), CL_SUCCESS);

  const int patch = 50;
  const ClclArgument arguments[] = {{buffer}, {nullptr, nullptr, 4 * sizeof(int)}};
  ASSERT_EQ(clcl_write_buffer(buffer, 5 * sizeof(int), sizeof patch, &patch), CL_SUCCESS);
  ASSERT_EQ(clcl_run_kernel(kernel, &range, arguments, 2, "dynamic,1"), CL_SUCCESS);
  ASSERT_EQ(clcl_read_buffer(buffer, 0, sizeof values, values), CL_SUCCESS);
  EXPECT_THAT(values, testing::ElementsAre(3, 2, 1, 0, 7, 6, 50, 4));
}

TEST_F(CInterface, RunsPlainSourceWithAnOffsetANullPointerAndAnOpenGroupSize) {
  const ClclSource source{"kernel void scale(global int *p, global int *unused, int by) {\n"
                          "  p[get_global_id(0)] *= unused ? 0 : by + BONUS;\n"
                          "}\n"};
  ASSERT_EQ(clcl_create_kernel(context, &source, "-DBONUS=7", "scale", &kernel), CL_SUCCESS)
      << clcl_last_error();

  const int by = 3;
  const ClclRange open{.dimensions = 1, .global = {5}, .offset = {2}};
  const ClclArgument arguments[] = {{buffer}, {nullptr}, {nullptr, &by, sizeof by}};
  ASSERT_EQ(clcl_run_kernel(kernel, &open, arguments, 3, "static"), CL_SUCCESS);
  ASSERT_EQ(clcl_read_buffer(buffer, 0, sizeof values, values), CL_SUCCESS);
  EXPECT_THAT(values, testing::ElementsAre(0, 1, 20, 30, 40, 50, 60, 7));
}

TEST_F(CInterface, AFailureLeavesItsCauseWithTheCallingThread) {
  EXPECT_EQ(clcl_create_kernel(context, &kernels_cl, nullptr, "absent", &kernel),
            CL_INVALID_KERNEL_NAME);
  std::thread([&] {
    EXPECT_EQ(clcl_read_buffer(buffer, 999, 4, values), CL_INVALID_VALUE);
    EXPECT_THAT(clcl_last_error(), testing::HasSubstr("999"));
  }).join();
  EXPECT_THAT(clcl_last_error(), testing::HasSubstr("absent"));
}

TEST_F(CInterface, RefusesNullHandlesAndBadRanges) {
  ASSERT_EQ(clcl_create_kernel(context, &kernels_cl, nullptr, "number", &kernel), CL_SUCCESS);
  const ClclArgument argument{buffer};
  const ClclRange four_dimensions{.dimensions = 4, .global = {1, 1, 1}};
  ClclBuffer *other = nullptr;
  EXPECT_EQ(clcl_run_kernel(kernel, &four_dimensions, &argument, 1, nullptr),
            CL_INVALID_WORK_DIMENSION);
  EXPECT_NE(clcl_create_context(nullptr, nullptr), CL_SUCCESS);
  EXPECT_NE(clcl_create_buffer(nullptr, 4, nullptr, &other), CL_SUCCESS);
  EXPECT_NE(clcl_read_buffer(nullptr, 0, 4, values), CL_SUCCESS);
  EXPECT_NE(clcl_write_buffer(buffer, 0, 4, nullptr), CL_SUCCESS);
  EXPECT_NE(clcl_run_kernel(nullptr, &range, &argument, 1, nullptr), CL_SUCCESS);
  EXPECT_NE(clcl_run_kernel(kernel, nullptr, &argument, 1, nullptr), CL_SUCCESS);
  EXPECT_NE(clcl_run_kernel(kernel, &range, nullptr, 1, nullptr), CL_SUCCESS);
}

TEST(CVersion, IsThatOfTheHeaders) { EXPECT_EQ(clcl_version(), CLCL_VERSION_NUMBER); }

} // namespace
} // namespace clcl::test
