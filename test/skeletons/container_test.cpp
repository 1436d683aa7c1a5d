#include "common.hpp"

namespace clcl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

static_assert(std::ranges::contiguous_range<Vector<cl_float4>>);

TEST(Containers, BehaveLikeStandardOnes) {
  Vector<int> vector{3, 1, 2};
  const Vector<int> copy = vector;
  std::ranges::sort(vector);
  for (int i = 4; i < 7; ++i) vector.push_back(i);
  vector.pop_back();
  vector.resize(7, 9);
  EXPECT_THAT(vector, ElementsAre(1, 2, 3, 4, 5, 9, 9));
  EXPECT_EQ(copy, (Vector<int>{3, 1, 2}));
  EXPECT_THROW(vector.at(7), std::out_of_range);
  EXPECT_THAT(Vector<int>(3, 7), ElementsAre(7, 7, 7));
  EXPECT_THAT(Vector<int>(copy.begin() + 1, copy.end()), ElementsAre(1, 2));
  vector.clear();
  EXPECT_EQ(vector.begin(), vector.end());

  Matrix<float> matrix(2, 3);
  matrix(1, 0) = 4;
  matrix[0][2] = 5;
  EXPECT_THAT(matrix, ElementsAre(0, 0, 5, 4, 0, 0));
  EXPECT_THROW(matrix.at(0, 3), std::out_of_range);
}

TEST(Containers, SlicesShareElements) {
  Vector<int> vector(indices(6));
  Vector<int> middle = vector.slice(2, 3);
  middle.fill(-1);
  vector[3] = 8;
  EXPECT_THAT(vector, ElementsAre(0, 1, -1, 8, -1, 5));
  EXPECT_THAT(middle, ElementsAre(-1, 8, -1));
  EXPECT_THAT([&] { vector.slice(4, 3); }, fails_with(CL_INVALID_VALUE, "does not fit 6"));
}

TEST(Containers, RefuseImpossibleShapesAndDistributions) {
  const Context context = first_devices(2);
  Vector<int> vector(3, context);
  EXPECT_THAT([&] { vector.set_distribution(Distribution::single(2)); },
              fails_with(CL_INVALID_DEVICE, "device 2"));
  EXPECT_THAT(
      [&] {
        vector.set_distribution(Distribution::block({1, 2, 3}));
      },
      fails_with(CL_INVALID_VALUE, "3 weights for 2"));
  EXPECT_THAT(
      [&] {
        vector.set_distribution(Distribution::block({0, 0}));
      },
      fails_with(CL_INVALID_VALUE, "not all zero"));
  EXPECT_THAT([&] { Matrix<int>(2, 2, indices(5), context); },
              fails_with(CL_INVALID_VALUE, "5 elements", "2 x 2"));
  EXPECT_THAT([&] { Matrix<int>(SIZE_MAX / 2, 3, context); },
              fails_with(CL_INVALID_BUFFER_SIZE, "cannot have"));
}

TEST(Containers, GoToHandWrittenKernelsOnAnyDevice) {
  const Context context = first_devices(2);
  const Kernel add(Program::from_source(context, R"(
    kernel void add(global int *cells, int step) { cells[get_global_id(0)] += step; })"),
                   "add");
  Vector<int> cells(8, 1, context);
  EXPECT_EQ(cells[0], 1);
  add.on(1)({{8}, {4}}, cells, 2);
  EXPECT_THAT(cells, Each(3));
  EXPECT_THAT(report_of(context, "add").groups, ElementsAre(0, 2));

  // A list of arguments may serve again after the host has looked.
  const int one = 1;
  const std::vector<Argument> arguments{cells, one};
  for (const int expected : {4, 5}) {
    add.on(1).run({{8}, {4}}, arguments);
    EXPECT_EQ(std::as_const(cells)[7], expected);
  }
  cells.fill(3);

  // Launches in the background keep their order where they depend on each other.
  for (std::size_t i = 0; i < 12; ++i) {
    add.on(i % 2, true)({{4}, {4}}, cells.slice(0, 4), 1);
    add.on(1 - i % 2, true)({{4}, {4}}, cells.slice(4, 4), 2);
  }
  EXPECT_THAT(cells, ElementsAre(15, 15, 15, 15, 27, 27, 27, 27));
  EXPECT_THAT(report_of(context, "add").groups, ElementsAre(12, 18));
  EXPECT_EQ(report_of(context, "add").job_launches, 24U);
  EXPECT_EQ(std::ranges::max(add.speeds()), 1);
  EXPECT_THAT([&] { add.on(2); }, fails_with(CL_INVALID_DEVICE, "device 2"));
}

} // namespace
} // namespace clcl::test
