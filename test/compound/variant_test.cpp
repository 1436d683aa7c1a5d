// Variants of kernels, as an unmodified program gets them.
#include "fixture.hpp"

#include <numeric>

namespace clcl::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// With `restrict`, a compiler keeps the sum in a register, which is wrong if `in` is `sums`.
const std::string sum_source = R"(
  kernel void sum(global uint *sums, global const uint *in, const int rounds, uint step) {
    const size_t i = get_global_id(0);
    for (int k = 0; k < rounds; k++) sums[i] += in[i] + step + get_global_size(0);
  })";

Words counting() {
  Words words(item_count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

void sum_on_host(Words &sums, const Words &in, int rounds, cl_uint step) {
  for (std::size_t i = 0; i < item_count; ++i)
    for (int k = 0; k < rounds; k++) sums[i] += in[i] + step + item_count;
}

/// One run of a program that launches `sum` with these steps, and checks the result.
KernelReport run_sums(const Words &steps) {
  return report_on([&] {
           const Bench bench;
           const cl::Program program = bench.build(sum_source);
           const cl::Buffer sums = bench.buffer(), in = bench.buffer(counting());
           Words expected(item_count);
           for (const cl_uint step : steps) {
             bench.launch(program, "sum", {}, sums, in, 3, step).wait();
             sum_on_host(expected, counting(), 3, step);
           }
           EXPECT_EQ(bench.read(sums), expected);
         })
      .at("sum");
}

class Variants : public testing::Test {
  const ScopedVariable always_{"CLCL_SPECIALIZE", "always"};
};

TEST_F(Variants, ServeSplitLaunchesAndGiveUpValuesThatChange) {
  const KernelReport kernel = run_sums({1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(kernel.specialized_launches, 8U);
  EXPECT_EQ(kernel.split_launches, 8U);
  EXPECT_EQ(kernel.variant, "restrict sums, in; rounds = 3; groups of 16x1x1");
}

TEST_F(Variants, DoNotRestrictArgumentsThatShareWrittenBytes) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(sum_source);
    const cl::Buffer sums = bench.buffer(), in = bench.buffer(counting());
    bench.launch(program, "sum", {}, sums, in, 3, 1U);
    bench.launch(program, "sum", {}, sums, sums, 3, 1U);
    Words expected(item_count);
    sum_on_host(expected, counting(), 3, 1);
    sum_on_host(expected, expected, 3, 1);
    EXPECT_EQ(bench.read(sums), expected);
  });
  EXPECT_EQ(report.at("sum").specialized_launches, 2U);
  EXPECT_THAT(report.at("sum").variant, Not(HasSubstr("restrict")));
}

TEST_F(Variants, BuildWhateverTheSpelling) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(R"(
      typedef global const uint *input;
      enum sign { minus = -1, plus = 1 };
      kernel void unused(global uint *out) { out[0] = 1; }
      kernel void store(global uint *out, uint value) { out[get_global_id(0)] = value; }
      kernel void odd(global uint *const, input, global const uint[], global const uint *, char,
                      ulong, enum sign, int, int, int);
      kernel void odd(global uint *const out, input a, global const uint b[], global const uint *(c),
                      const char small, ulong large, enum sign sign, int ulong4, int typed,
                      __typeof__(typed) uint_) {
        #pragma OPENCL FP_CONTRACT OFF
        ulong4 += typed + uint_;
        store(out, a[1] + b[2] + c[3] + small * sign + (large >> 60) + ulong4);
      })");
    const cl::Buffer out = bench.buffer(), in = bench.buffer(counting());
    bench.launch(program, "odd", {}, out, in, in, in, cl_char(-7), ~cl_ulong(), -1, 100, 1000, 9);
    EXPECT_EQ(bench.read(out), Words(item_count, 1 + 2 + 3 + 7 + 15 + 1109));
  });
  EXPECT_THAT(report.at("odd").variant,
              HasSubstr("restrict out, a; small = -7; large = 18446744073709551615; sign = -1; "
                        "ulong4 = 100; uint_ = 9;"));
}

// With a constant operand, a compiler would take each of these operations as unreachable.
TEST_F(Variants, KeepOperationsWhoseResultIsUnspecified) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(R"(
      int every(int i, int n) { return i % n == 0 && n > 0; }
      int bin(float x) { return(x); }
      kernel void unused(global uint *out, int n) { out[0] /= n; }
      kernel void edge(global uint *out, global const uint *in, int zero, int one, uchar two) {
        const int i = get_global_id(0);
        int rest = i, count = 0, scaled = 1;
        for (int k = 0; k < zero; k++) count++;
        rest %= one - 1;
        scaled *= 1.0f / zero;
        const int places[] = {i / count, rest, scaled, 0.0f / zero, bin(256.0f / zero),
                              convert_int2(2 * (float2)(1.0f / zero)).y, ((int2)(i) / (int2)(zero)).x};
        uint ones = 0;
        for (int k = 0; k < 7; k++) ones += in[clamp(places[k], 0, 63)];
        if (every(i, zero)) ones = 0;
        out[i] = ones + ((uchar2)(20) / two).x + 600 / (int)(float)(int)(two * 1.5f);
      })");
    const cl::Buffer out = bench.buffer();
    bench.launch(program, "edge", {}, out, bench.buffer(Words(item_count, 1)), 0, 1, cl_uchar(2));
    EXPECT_EQ(bench.read(out), Words(item_count, 7 + 10 + 200));
  });
  EXPECT_EQ(report.at("edge").specialized_launches, 1U);
  EXPECT_THAT(report.at("edge").variant, HasSubstr("zero = 0; one = 1; two = 2"));
}

TEST_F(Variants, DoNotRestrictABufferThroughWhichWorkItemsExchangeValues) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(R"(
      kernel void swap(global uint *data, global const uint *in) {
        const size_t i = get_global_id(0);
        data[i] = in[i];
        barrier(CLK_GLOBAL_MEM_FENCE);
        const uint other = data[i ^ 1];
        barrier(CLK_GLOBAL_MEM_FENCE);
        data[i] = other;
      })");
    const cl::Buffer data = bench.buffer();
    bench.launch(program, "swap", {}, data, bench.buffer(counting()));
    EXPECT_EQ(bench.read(data)[4], 5U);
  });
  EXPECT_THAT(report.at("swap").variant, HasSubstr("restrict in;"));
}

TEST_F(Variants, AreVerifiedOnOneDeviceToo) {
  const ScopedVariable verify("CLCL_VERIFY", "1"), whole("CLCL_SCHEDULE", "static,1000");
  const KernelReport kernel = run_sums({1, 1});
  EXPECT_EQ(kernel.split_launches, 0U);
  EXPECT_EQ(kernel.specialized_launches, 2U);
  EXPECT_EQ(kernel.verified_launches, 2U);
  EXPECT_EQ(kernel.mismatches, 0U);
}

TEST_F(Variants, AreFused) {
  const ScopedVariable fuse("CLCL_FUSE", "always"), schedule("CLCL_SCHEDULE", "auto");
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(sum_source);
    const cl::Buffer first = bench.buffer(), second = bench.buffer(), in = bench.buffer(counting());
    bench.launch(program, "sum", {}, first, in, 3, 1U);
    bench.launch(program, "sum", {}, second, in, 3, 2U);
    for (const cl_uint step : {1, 2}) {
      Words expected(item_count);
      sum_on_host(expected, counting(), 3, step);
      EXPECT_EQ(bench.read(step == 1 ? first : second), expected);
    }
  });
  EXPECT_EQ(report.at("sum").fused_launches, 2U);
  EXPECT_EQ(report.at("sum").specialized_launches, 2U);
}

TEST(GpuVariants, AreBuiltInALaterRunAndThenServeItsFirstLaunch) {
  // PoCL then has the program in its cache, so that its build is short enough to earn a variant.
  run_sums({1});
  const SlowGpus slow("2000");
  const ScopedVariable automatic("CLCL_SPECIALIZE", "auto"), whole("CLCL_SCHEDULE", "static,1000");
  EXPECT_EQ(run_sums({1}).specialized_launches, 0U);
  // A run may end before the build has begun, and before the cache has heard of it.
  bool served = false;
  for (int run = 0; run < 50 && !served; run++) served = run_sums({1}).specialized_launches == 1;
  EXPECT_TRUE(served);
  EXPECT_EQ(run_sums({2}).specialized_launches, 0U);
}

TEST(GpuVariants, HaveLargerGroupsWhereTheKernelCannotTell) {
  const SlowGpus one_unit("0");
  const ScopedVariable always("CLCL_SPECIALIZE", "always");
  // The second schedule's chunks cut such groups, and so take the general kernel.
  for (const char *schedule : {"static,32", "static,3"}) {
    const ScopedVariable chosen("CLCL_SCHEDULE", schedule);
    const KernelReport kernel = run_sums({1});
    EXPECT_EQ(kernel.split_launches, 1U);
    EXPECT_THAT(kernel.variant, HasSubstr("groups of 128x1x1"));
    EXPECT_EQ(kernel.specialized_launches, schedule == std::string("static,32") ? 1U : 0U);
  }
}

} // namespace
} // namespace clcl::test
