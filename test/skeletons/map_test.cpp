#include "common.hpp"

namespace clcl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr const char *affine_text = "int affine(int x, int scale) { return scale * x + 1; }";
constexpr const char *minus_text = "int minus(int a, int b) { return a - b; }";

TEST(Map, MatchesTransformOnOneToFourDevices) {
  const Map<int(int)> affine(affine_text);
  const Zip<int(int, int)> minus(minus_text);
  for (std::size_t count = 1; count <= 4; ++count) {
    const Context context = first_devices(count);
    for (const std::size_t size : {0, 1, 2, 40009}) {
      const std::vector<int> left = scattered(size);
      std::vector<int> expected = scattered(size, 5);
      const Vector<int> result =
          minus(affine(in_blocks(left, context), 3), Vector<int>(expected, context));
      std::ranges::transform(left, expected, expected.begin(),
                             [](int a, int b) { return 3 * a + 1 - b; });
      EXPECT_EQ(elements_of(result), expected) << size << " on " << count;
      EXPECT_EQ(result.distribution(), equal_blocks(context));
    }
    expect_all_devices_ran(context, "map_affine");
    expect_all_devices_ran(context, "zip_minus");
  }
}

TEST(Map, WideKernelsTakeMixedTypesAndUnalignedSlices) {
  const Context context = first_devices(2);
  Zip<float(cl_uchar, cl_float2)> weigh("float weigh(uchar k, float2 v) { return k * v.x - v.y; }");
  weigh.tune({.wide = true});
  constexpr std::size_t size = 20011;
  Vector<cl_uchar> counts(size, context);
  Vector<cl_float2> pairs(size, context);
  std::vector<float> expected(size);
  for (std::size_t i = 0; i < size; ++i) {
    counts[i] = cl_uchar(i);
    pairs[i] = {{float(i % 7), float(i)}};
    expected[i] = float(counts[i]) * float(i % 7) - float(i);
  }
  counts.set_distribution(equal_blocks(context));
  EXPECT_EQ(elements_of(weigh(counts, pairs)), expected);
  expected.erase(expected.begin());
  EXPECT_EQ(elements_of(weigh(counts.slice(1, size - 1), pairs.slice(1, size - 1))), expected);
  expect_all_devices_ran(context, "zip_weigh");
}

TEST(Map, FollowsTheDistribution) {
  const Context context = first_devices(2);
  Map<int(int)> affine(affine_text);
  affine.tune({.wide = false});
  Matrix<int> matrix(16, 16, 1, context);
  matrix.set_distribution(Distribution::single(1));
  matrix = affine(matrix, 2);
  EXPECT_THAT(report_of(context, "map_affine").groups, ElementsAre(0, 256));
  matrix.set_distribution(Distribution::block({3, 1}));
  matrix = affine(matrix, 2);
  EXPECT_THAT(report_of(context, "map_affine").groups, ElementsAre(192, 320));
  matrix.set_distribution(Distribution::copy());
  EXPECT_THAT(affine(matrix, 2), Each(15));
  EXPECT_EQ(matrix.rows(), 16U);
}

TEST(Map, FollowsTheMostParticularInput) {
  const Context context = first_devices(2);
  const Zip<int(int, int)> minus(minus_text);
  const auto result_of = [&](const Distribution &first, const Distribution &second) {
    Vector<int> left(context);
    Vector<int> right(context);
    left.set_distribution(first);
    right.set_distribution(second);
    return Distribution(minus(left, right).distribution());
  };
  EXPECT_EQ(result_of(Distribution::overlap(), Distribution::single(1)), Distribution::single(1));
  EXPECT_EQ(result_of(Distribution::block(), Distribution::copy()), Distribution::block());
  EXPECT_EQ(result_of(Distribution::copy(), Distribution::copy()), Distribution::copy());
}

TEST(Map, WritesIntoItsOwnInput) {
  const Context context = first_devices(2);
  const Map<int(int)> affine(affine_text);
  Vector<int> vector = in_blocks(indices(5), context);
  affine.into(vector, vector, 2);
  EXPECT_THAT(vector, ElementsAre(1, 3, 5, 7, 9));
  affine.into(vector.slice(1, 4), vector.slice(0, 4), 1);
  EXPECT_THAT(vector, ElementsAre(1, 2, 4, 6, 8));
}

TEST(Map, ShowsTheHostWhatItWroteThroughAConstPointer) {
  const Context context = first_devices(1);
  Vector<int> cell(1, context);
  const Map<void(int)> store("void store(int x, global const int *p) { *(global int *)p = x; }");
  EXPECT_EQ(std::as_const(cell)[0], 0);
  store(Vector<int>(1, 7, context), cell);
  EXPECT_EQ(std::as_const(cell)[0], 7);
}

struct Hit {
  cl_int bin;
  cl_float weight;
};

constexpr const char *tally_text = R"(
  #define BINS 7 /* } */
  typedef struct { int bin; float weight; } Hit;
  void add_to(volatile global float *cell, float value) {
    for (int seen = as_int(*cell), old = ~seen; seen != old;) {
      old = seen;
      seen = atomic_cmpxchg((volatile global int *)cell, old, as_int(as_float(old) + value));
    }
  }
  // Not this one: float other(float x) {
  void tally(Hit hit, global const float *gains, global float *sums) {
    add_to(sums + hit.bin % BINS, hit.weight * gains[hit.bin % BINS]);
  })";

TEST(Copies, AreWrittenApartAndThenCombined) {
  const Map<void(Hit)> tally(tally_text);
  for (const std::size_t count : {1, 3}) {
    const Context context = first_devices(count);
    Vector<Hit> hits(1009, context);
    std::vector<float> expected(7);
    for (int i = 0; i < 1009; ++i) {
      hits[i] = {i, float(i % 5)};
      expected[i % 7] += 2 * hits[i].weight;
    }
    Vector<float> gains(7, 2, context);
    Vector<float> sums(7, context);
    gains.set_distribution(Distribution::copy());
    for (const bool filled : {true, false}) {
      filled ? sums.fill(0) : std::fill(sums.begin(), sums.end(), 0.0F);
      sums.set_distribution(Distribution::copy());
      tally(hits.slice(0, 1), gains, sums);
      tally(hits.slice(1, 1008), gains, sums);
      EXPECT_THAT([&] { sums.set_distribution({}, "float add(float a, float b) { return c; }"); },
                  fails_with(CL_BUILD_PROGRAM_FAILURE, "combine function:1:38"));
      sums.set_distribution(Distribution::block(), "float add(float a, float b) { return a + b; }");
      EXPECT_EQ(elements_of(sums), expected);
    }
    if (context.devices().front().name == context.devices().back().name)
      expect_all_devices_ran(context, "map_tally");
  }
}

} // namespace
} // namespace clcl::test
