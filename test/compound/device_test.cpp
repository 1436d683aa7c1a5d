// What the compound device says of itself, and what it refuses.
#include "fixture.hpp"

namespace clcl::test {
namespace {

TEST(Device, HasNoNullDispatchSlot) {
  constexpr std::size_t slots_of_version_three = 149;
  void *const *table = *reinterpret_cast<void *const *const *>(compound_device()());
  for (std::size_t i = 0; i < slots_of_version_three; i++) EXPECT_NE(table[i], nullptr) << i;
}

TEST(Device, AnswersEveryTypeAndPosesAsTheOneSet) {
  const cl::Device device = compound_device();
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  for (const auto &[name, type] : {std::pair{"cpu", CL_DEVICE_TYPE_CPU},
                                   {"gpu", CL_DEVICE_TYPE_GPU},
                                   {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}}) {
    std::vector<cl::Device> found;
    platform.getDevices(type, &found);
    EXPECT_EQ(found.size(), 1U);
    const ScopedVariable variable("CLCL_DEVICE_TYPE", name);
    EXPECT_EQ(device.getInfo<CL_DEVICE_TYPE>(), type);
  }
}

TEST(Device, HasAShortDriverVersion) {
  const std::string version = compound_device().getInfo<CL_DRIVER_VERSION>();
  EXPECT_THAT(version, testing::MatchesRegex(".+ clcl [0-9a-f]{10}"));
  EXPECT_LT(version.size(), 32U);
}

TEST(Device, LacksPipes) {
  const Bench bench;
  constexpr cl_device_info pipe_support = 0x1071;
  cl_bool pipes = CL_TRUE;
  bench.device.getInfo(pipe_support, &pipes);
  EXPECT_EQ(pipes, CL_FALSE);

  const auto create_pipe =
      loader_function<cl_mem(cl_context, cl_mem_flags, cl_uint, cl_uint, void *, cl_int *)>(
          "clCreatePipe");
  cl_int status = CL_SUCCESS;
  EXPECT_EQ(create_pipe(bench.context(), 0, 4, 4, nullptr, &status), nullptr);
  EXPECT_EQ(status, CL_INVALID_OPERATION);
  const auto pipe_info =
      loader_function<cl_int(cl_mem, cl_uint, size_t, void *, size_t *)>("clGetPipeInfo");
  EXPECT_EQ(pipe_info(bench.buffer()(), 0, 0, nullptr, nullptr), CL_INVALID_MEM_OBJECT);
}

TEST(Device, RejectsWrongCallsAndGoesOn) {
  const Bench bench, other;
  const cl::Program program = bench.build(advance_source);
  const cl::Buffer data = bench.buffer();
  cl::Kernel kernel(program, "advance");
  const auto launch = [&](std::size_t local) {
    return code_of([&] { bench.queue.enqueueNDRangeKernel(kernel, {}, item_count, local); });
  };
  EXPECT_EQ(launch(group_size), CL_INVALID_KERNEL_ARGS);
  EXPECT_EQ(code_of([&] { kernel.setArg(0, other.buffer()); }), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(code_of([&] { kernel.setArg(1, cl_ulong(1)); }), CL_INVALID_ARG_SIZE);
  kernel.setArg(0, data);
  kernel.setArg(1, 5U);
  EXPECT_EQ(launch(7), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(code_of([&] { other.read(data); }), CL_INVALID_CONTEXT);
  EXPECT_EQ(code_of([&] { bench.queue.enqueueCopyBuffer(data, data, 0, 4, 8); }),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(code_of([&] { bench.queue.enqueueFillBuffer(data, 0U, SIZE_MAX - 3, 8); }),
            CL_INVALID_VALUE);
  EXPECT_EQ(launch(group_size), CL_SUCCESS);
  EXPECT_EQ(bench.read(data), advanced(5));
}

TEST(Device, TakesWhatCommonDriversTake) {
  const Bench bench;
  const cl::Buffer data = bench.buffer(advanced(1));
  bench.queue.enqueueCopyBuffer(data, data, 8, 8, 0);
  bench.queue.enqueueReadBuffer(data, CL_TRUE, 0, 0, nullptr);
  bench.queue.enqueueWriteBuffer(data, CL_TRUE, byte_count, 0, nullptr);
  for (const cl_map_flags other : {CL_MAP_READ, CL_MAP_WRITE}) {
    auto *words = static_cast<cl_uint *>(bench.queue.enqueueMapBuffer(
        data, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION | other, 0, sizeof(cl_uint)));
    words[0] = other == CL_MAP_READ ? words[0] + 6 : 1;
    bench.queue.enqueueUnmapMemObject(data, words);
    EXPECT_EQ(bench.read(data)[0], other == CL_MAP_READ ? 7U : 1U);
  }
  const cl::Kernel kernel(bench.build(advance_source, "-D UNUSED"), "advance");
  EXPECT_EQ(kernel.getArgInfo<CL_KERNEL_ARG_NAME>(0), "data");
}

TEST(Device, ShowsNoCommandAsRunningBeforeThoseThatItWaitsFor) {
  const Bench bench;
  cl::Kernel kernel(bench.build(advance_source), "advance");
  const cl::Buffer data = bench.buffer();
  kernel.setArg(0, data);
  kernel.setArg(1, 1U);
  // One group runs on one device, which may leave it in flight.
  std::vector<cl::Event> launches(64);
  for (cl::Event &launch : launches)
    bench.queue.enqueueNDRangeKernel(kernel, {}, group_size, group_size, nullptr, &launch);
  const cl_int last = launches.back().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  const cl_int before = launches.rbegin()[1].getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  EXPECT_TRUE(last > CL_RUNNING || before == CL_COMPLETE) << last << " after " << before;
}

TEST(Device, KeepsTheBytesBetweenThousandsOfScatteredWrites) {
  constexpr cl_uint count = 8 * item_count;
  const Bench bench;
  cl::Kernel kernel(bench.build(advance_source), "advance");
  // The writes go to the host after a split launch, and to the device after a whole one.
  for (const std::size_t items : {std::size_t(count), group_size}) {
    const cl::Buffer data = bench.buffer(Words(count));
    kernel.setArg(0, data);
    kernel.setArg(1, 1U);
    bench.queue.enqueueNDRangeKernel(kernel, {}, items, group_size);
    Words expected(count);
    for (cl_uint i = 0; i < items; ++i) expected[i] = i + 1;
    for (cl_uint i = 1; i < count; i += i % 3 + 2) {
      expected[i] = ~i;
      bench.queue.enqueueWriteBuffer(data, CL_FALSE, i * sizeof i, sizeof i, &expected[i]);
    }
    EXPECT_EQ(bench.read(data), expected);
  }
}

TEST(Device, TakesAnyNumberOfSubBuffersAsConstants) {
  constexpr cl_uint views = 150, words_in_view = 128;
  const Bench bench;
  const cl::Program program = bench.build(R"(
    kernel void add_both(global uint *sums, constant uint *a, constant uint *b) {
      sums[get_global_id(0)] += a[0] + b[0];
    })");
  Words table((views + 1) * words_in_view);
  for (cl_uint i = 0; i <= views; ++i) table[i * words_in_view] = i;
  cl::Buffer whole = bench.buffer(table);
  const auto view = [&](cl_uint i) {
    const cl_buffer_region region{i * words_in_view * sizeof i, sizeof i};
    return whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  const cl::Buffer sums = bench.buffer();
  for (cl_uint i = 0; i < views; ++i)
    bench.launch(program, "add_both", {}, sums, view(i), view(i + 1));
  EXPECT_EQ(bench.read(sums), Words(item_count, views * views));
}

TEST(Device, MapsTheProgramsOwnMemory) {
  const Bench bench;
  Words own(item_count);
  const cl::Buffer data(bench.context, CL_MEM_USE_HOST_PTR, byte_count, own.data());
  bench.launch(bench.build(advance_source), "advance", {}, data, 3U);
  void *mapped = bench.queue.enqueueMapBuffer(data, CL_TRUE, CL_MAP_READ, 0, byte_count);
  EXPECT_EQ(mapped, own.data());
  EXPECT_EQ(own, advanced(3));
  EXPECT_EQ(data.getInfo<CL_MEM_MAP_COUNT>(), 1U);
  bench.queue.enqueueUnmapMemObject(data, mapped);
  EXPECT_EQ(code_of([&] { bench.queue.enqueueUnmapMemObject(data, mapped); }), CL_INVALID_VALUE);
}

} // namespace
} // namespace clcl::test
