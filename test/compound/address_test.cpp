// Addresses that one launch stores, and a later one follows to a buffer that is not its argument.
#include "fixture.hpp"

namespace clcl::test {
namespace {

using testing::HasSubstr;

const char *const addressing_source = R"(
  typedef struct { global uint *words; } Link;
  kernel void note(global Link *link, global uint *words) {
    if (get_global_id(0) == 0) link->words = words;
  }
  kernel void note_as_number(global ulong *number, global uint *words) {
    if (get_global_id(0) == 0) *number = (ulong)words;
  }
  kernel void follow(global const Link *link, uint step) {
    link->words[get_global_id(0)] += step + get_global_id(0);
  }
  kernel void follow_value(ulong address, uint step) {
    ((global uint *)address)[get_global_id(0)] += step + get_global_id(0);
  }
  kernel void choose(global uint *even, global uint *odd) {
    global uint *local chosen;
    if (get_local_id(0) == 0) chosen = get_group_id(0) % 2 ? odd : even;
    barrier(CLK_LOCAL_MEM_FENCE);
    chosen[get_global_id(0)] = 1;
  })";

struct Addressing : Bench {
  template <class... Arguments> void run(const char *name, const Arguments &...arguments) const {
    launch(program, name, {}, arguments...);
  }

  cl::Program program = build(advance_source + addressing_source);
  cl::Buffer link = buffer(Words(16));
  cl::Buffer data = buffer();
};

/// Between the launches that follow the address, the data goes to other devices and to the host.
void follow_while_the_data_moves(const Addressing &bench) {
  bench.run("note", bench.link, bench.data);
  bench.run("follow", bench.link, 1U);
  bench.run("advance", bench.data, 2U);
  bench.run("follow", bench.link, 3U);
  bench.run("follow", bench.link, 4U);
  EXPECT_EQ(bench.read(bench.data), advanced(10, 4));

  void *mapped = bench.queue.enqueueMapBuffer(bench.data, CL_TRUE, CL_MAP_WRITE, 0, byte_count);
  std::fill_n(static_cast<cl_uint *>(mapped), item_count, 0);
  bench.queue.enqueueUnmapMemObject(bench.data, mapped);
  bench.run("follow", bench.link, 5U);
  bench.run("advance", bench.data, 6U);
  EXPECT_EQ(bench.read(bench.data), advanced(11, 2));
}

TEST(Addresses, LeadToCurrentDataAndOtherKernelsStillSplit) {
  const Report report = report_on([] { follow_while_the_data_moves(Addressing()); });
  EXPECT_EQ(report.at("advance").split_launches, 2U);
  EXPECT_EQ(report.at("follow").split_launches, 0U);
  EXPECT_THAT(report.at("follow").reason, HasSubstr("address"));
}

TEST(Addresses, HoldInProgramsThatWereNotAnalysed) {
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  follow_while_the_data_moves(Addressing());
}

TEST(Addresses, MayPassThroughTheHost) {
  const Addressing bench;
  bench.run("note_as_number", bench.link, bench.data);
  cl_ulong address = 0;
  bench.queue.enqueueReadBuffer(bench.link, CL_TRUE, 0, sizeof address, &address);
  bench.run("advance", bench.data, 1U);
  bench.run("follow_value", address, 2U);
  EXPECT_EQ(bench.read(bench.data), advanced(3, 2));
}

TEST(Addresses, KeepTheirBufferFromBeingEvicted) {
  const ScopedVariable cap("CLCL_DEVICE_MEMORY", "13K");
  const Addressing bench;
  bench.run("note", bench.link, bench.data);
  std::vector<cl::Buffer> others;
  while (others.size() < 6) bench.run("advance", others.emplace_back(bench.buffer()), 1U);
  bench.run("follow", bench.link, 2U);
  EXPECT_EQ(bench.read(bench.data), advanced(2));
  for (const cl::Buffer &other : others) EXPECT_EQ(bench.read(other), advanced(1));

  bench.run("note", bench.link, others[0]);
  bench.run("note", bench.link, others[1]);
  EXPECT_EQ(code_of([&] { bench.run("note", bench.link, others[2]); }),
            CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

TEST(Addresses, LeaveTheRestOfTheMemoryToLaunchesInRounds) {
  const ScopedVariable cap("CLCL_DEVICE_MEMORY", "6K");
  const Addressing bench;
  bench.run("note", bench.link, bench.data);
  const cl::Buffer other = bench.buffer();
  testing::internal::CaptureStderr();
  bench.run("advance", other, 1U);
  EXPECT_EQ(bench.read(other), advanced(1));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Addresses, ThatMayExistTakeNothingFromAMappedBuffer) {
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  const ScopedVariable cap("CLCL_DEVICE_MEMORY", "9K");
  const Addressing bench;
  bench.run("advance", bench.data, 1U);
  auto *mapped = static_cast<cl_uint *>(
      bench.queue.enqueueMapBuffer(bench.data, CL_TRUE, CL_MAP_WRITE, 0, byte_count));
  const cl::Buffer second = bench.buffer(), third = bench.buffer();
  bench.run("advance", second, 1U);
  bench.queue.finish();
  mapped[5] = 42;
  bench.run("advance", third, 1U); // This evicts the mapped buffer.
  bench.queue.enqueueUnmapMemObject(bench.data, mapped);
  EXPECT_EQ(bench.read(bench.data)[5], 42U);
}

TEST(Addresses, HoldNothingBackOnceTheirBuffersAreGone) {
  const Report report = report_on([] {
    Addressing bench;
    const cl::Buffer even = bench.buffer(), odd = bench.buffer();
    bench.run("choose", even, odd);
    bench.run("note", bench.link, bench.data);
    bench.run("choose", even, odd);
    bench.queue.finish();
    bench.link = bench.data = cl::Buffer();
    bench.run("choose", even, odd);
    bench.queue.finish();
  });
  EXPECT_EQ(report.at("choose").split_launches, 2U);
}

} // namespace
} // namespace clcl::test
