// Shared virtual memory, sub-groups and SPIR-V. All but the first need posing GPUs with
// POSING_FEATURES=1 beside PoCL.
#include "fixture.hpp"

#include <atomic>

namespace clcl::test {
namespace {

template <class Result = cl_int, class... Arguments>
Result later_call(const char *name, Arguments... arguments) {
  return loader_function<Result(Arguments...)>(name)(arguments...);
}

void expect_success(cl_int status) {
  if (status != CL_SUCCESS) throw cl::Error(status, "a call from after OpenCL 1.2");
}

/// Enqueues a command without events.
template <class... Arguments>
cl_int enqueue_svm(const std::string &name, const cl::CommandQueue &queue, Arguments... arguments) {
  return later_call(("clEnqueueSVM" + name).c_str(), queue(), arguments..., 0U, nullptr, nullptr);
}

cl_uint *allocate_svm(const Bench &bench, cl_bitfield flags = 0) {
  return later_call<cl_uint *>("clSVMAlloc", bench.context(), flags, byte_count, 0U);
}

/// `item_count` words of shared virtual memory, which start as zeros.
struct SharedWords {
  explicit SharedWords(const Bench &owner) : bench(owner), start(allocate_svm(bench)) {
    const cl_uint zero = 0;
    expect_success(enqueue_svm("MemFill", bench.queue, start, &zero, sizeof zero, byte_count));
  }
  ~SharedWords() { later_call<void>("clSVMFree", bench.context(), start); }

  void map(cl_map_flags flags, cl_bool blocking = CL_TRUE) const {
    expect_success(enqueue_svm("Map", bench.queue, blocking, flags, start, byte_count));
  }
  void unmap() const { expect_success(enqueue_svm("Unmap", bench.queue, start)); }
  Words read() const {
    map(CL_MAP_READ);
    Words words(start, start + item_count);
    unmap();
    return words;
  }

  const Bench &bench;
  cl_uint *start;
};

void point_at(const cl::Kernel &kernel, cl_uint index, const void *pointer) {
  expect_success(later_call("clSetKernelArgSVMPointer", kernel(), index, pointer));
}

void launch_all(const Bench &bench, const cl::Kernel &kernel) {
  bench.queue.enqueueNDRangeKernel(kernel, {}, item_count, group_size);
}

constexpr cl_device_info svm_capabilities = 0x1053, il_version = 0x105B, max_sub_groups = 0x105C;

template <class T> T answer_of(const cl::Device &device, cl_device_info name) {
  T value{};
  device.getInfo(name, &value);
  return value;
}

TEST(Svm, KeepsOnlyTheLaunchesThatUseItWhole) {
  const Report report = report_on([] {
    const Bench bench;
    const SharedWords words(bench);
    cl::Kernel kernel(bench.build(advance_source), "advance");
    kernel.setArg(1, 5U);
    point_at(kernel, 0, words.start);
    launch_all(bench, kernel);
    const cl::Kernel clone(later_call<cl_kernel>("clCloneKernel", kernel(), nullptr));
    const cl::Buffer data = bench.buffer();
    kernel.setArg(0, data);
    launch_all(bench, kernel);
    launch_all(bench, clone);
    EXPECT_EQ(words.read(), advanced(10, 2));
    EXPECT_EQ(bench.read(data), advanced(5));
  });
  EXPECT_EQ(report.at("advance").launches, 3U);
  EXPECT_EQ(report.at("advance").split_launches, 1U);
  EXPECT_EQ(report.at("advance").reason, "it uses shared virtual memory");
}

TEST(Svm, FollowsPointersThatTheHostHasStored) {
  const Bench bench;
  const SharedWords table(bench), words(bench);
  const cl::Buffer data = bench.buffer();
  bench.launch(bench.build(advance_source), "advance", {}, data, 3U);
  table.map(CL_MAP_WRITE_INVALIDATE_REGION);
  auto *const pointers = reinterpret_cast<cl_uint **>(table.start);
  pointers[0] = words.start;
  table.unmap();
  cl::Kernel kernel(bench.build(R"(
    typedef struct { global uint *words; } Node;
    kernel void follow(global const ulong *end, global const uint *data) {
      ((global const Node *)end)[-1].words[get_global_id(0)] += data[get_global_id(0)];
    })"),
                    "follow");
  point_at(kernel, 0, pointers + 1);
  kernel.setArg(1, data);
  constexpr cl_uint svm_pointers = 0x11B6;
  expect_success(
      later_call("clSetKernelExecInfo", kernel(), svm_pointers, sizeof(void *), &words.start));
  launch_all(bench, kernel);
  EXPECT_EQ(words.read(), advanced(3));
}

TEST(Svm, SharesItsBytesWithABuffer) {
  const Bench bench;
  const SharedWords words(bench);
  cl::Buffer data(bench.context, CL_MEM_USE_HOST_PTR, byte_count, words.start);
  constexpr cl_mem_info uses_svm_pointer = 0x1109;
  cl_bool shares = CL_FALSE;
  data.getInfo(uses_svm_pointer, &shares);
  EXPECT_EQ(shares, CL_TRUE);
  bench.queue.enqueueCopyBuffer(bench.buffer(advanced(1)), data, 0, 0, byte_count);
  bench.launch(bench.build(advance_source), "advance", {}, data, 2U);
  EXPECT_EQ(words.read(), advanced(3, 2));

  const cl_buffer_region half{byte_count / 2, byte_count / 2};
  const cl::Buffer part = data.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &half);
  auto *mapped =
      static_cast<cl_uint *>(bench.queue.enqueueMapBuffer(part, CL_TRUE, CL_MAP_WRITE, 4, 4));
  ASSERT_EQ(mapped, words.start + item_count / 2 + 1);
  *mapped = 7;
  bench.queue.enqueueUnmapMemObject(part, mapped);
  EXPECT_EQ(bench.read(data)[item_count / 2 + 1], 7U);
  EXPECT_EQ(
      code_of([&] { cl::Buffer(bench.context, CL_MEM_USE_HOST_PTR, byte_count + 1, words.start); }),
      CL_INVALID_BUFFER_SIZE);
}

TEST(Svm, KeepsItsPlaceAmongOtherCommands) {
  const Bench bench;
  const SharedWords first(bench), second(bench);
  const cl::Program program = bench.build(advance_source);
  cl::Kernel kernel(program, "advance");
  kernel.setArg(1, 1U);
  const cl::Buffer data = bench.buffer();
  const auto copy = [&](void *to, const void *from) {
    expect_success(enqueue_svm("Memcpy", bench.queue, CL_FALSE, to, from, byte_count));
  };
  for (const bool gated : {false, true}) {
    const Words start = advanced(0);
    Words middle(item_count), end(item_count);
    cl::UserEvent gate(bench.context);
    const std::vector<cl::Event> waits{gate};
    if (gated) bench.queue.enqueueBarrierWithWaitList(&waits);
    copy(first.start, start.data());
    point_at(kernel, 0, first.start);
    launch_all(bench, kernel);
    bench.queue.enqueueWriteBuffer(data, CL_FALSE, 0, byte_count, first.start);
    bench.launch(program, "advance", {}, data, 1U);
    bench.queue.enqueueReadBuffer(data, CL_FALSE, 0, byte_count, second.start);
    point_at(kernel, 0, second.start);
    launch_all(bench, kernel);
    copy(first.start, second.start);
    // Mapped, it is host memory.
    first.map(CL_MAP_READ, CL_FALSE);
    bench.queue.enqueueWriteBuffer(data, CL_FALSE, 0, byte_count, first.start);
    copy(middle.data(), first.start);
    first.unmap();
    launch_all(bench, kernel);
    copy(end.data(), second.start);
    gate.setStatus(CL_COMPLETE);
    EXPECT_EQ(bench.read(data), advanced(3, 4));
    EXPECT_EQ(middle, advanced(3, 4));
    EXPECT_EQ(end, advanced(4, 5));
  }
}

TEST(Svm, FreesInTheQueueAfterEarlierCommands) {
  const Bench bench;
  cl_uint *start = allocate_svm(bench);
  cl::UserEvent gate(bench.context);
  std::atomic<void *> told = nullptr;
  const auto tell = +[](cl_command_queue, cl_uint, void **pointers, void *target) {
    *static_cast<std::atomic<void *> *>(target) = pointers[0];
  };
  expect_success(
      later_call("clEnqueueSVMFree", bench.queue(), 1U, &start, tell, &told, 1U, &gate(), nullptr));
  expect_success(enqueue_svm("Free", bench.queue, 1U, &start, nullptr, nullptr));
  const auto migrate = [&] {
    return enqueue_svm("MigrateMem", bench.queue, 1U, &start, nullptr, cl_bitfield(0));
  };
  EXPECT_EQ(migrate(), CL_SUCCESS);
  EXPECT_EQ(told, nullptr);
  gate.setStatus(CL_COMPLETE);
  EXPECT_TRUE(eventually([&] { return migrate() == CL_INVALID_VALUE; }));
  EXPECT_EQ(told, start);
}

TEST(Svm, RejectsWrongCalls) {
  const Bench bench;
  constexpr cl_bitfield coarse_grained = 1, fine_grained = 1 << 10;
  EXPECT_EQ(answer_of<cl_bitfield>(bench.device, svm_capabilities), coarse_grained);
  EXPECT_EQ(allocate_svm(bench, fine_grained), nullptr);
  const SharedWords words(bench);
  Words host(item_count + 1);
  EXPECT_EQ(enqueue_svm("Unmap", bench.queue, words.start), CL_INVALID_VALUE);
  EXPECT_EQ(
      enqueue_svm("Memcpy", bench.queue, CL_TRUE, words.start, words.start + 1, std::size_t(8)),
      CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(enqueue_svm("Memcpy", bench.queue, CL_TRUE, words.start, host.data(), byte_count + 1),
            CL_INVALID_VALUE);
  const cl::Kernel kernel(bench.build(advance_source), "advance");
  EXPECT_EQ(code_of([&] { point_at(kernel, 0, host.data()); }), CL_INVALID_ARG_VALUE);
}

TEST(SubGroups, SplitAmongDevicesOfThePrimarysKind) {
  const Report report = report_on([] {
    const Bench bench;
    EXPECT_NE(answer_of<cl_uint>(bench.device, max_sub_groups), 0U);
    cl::Kernel kernel(bench.build(R"(
      #if defined cl_khr_subgroups || defined __opencl_c_subgroups
      kernel void count(global uint *data) {
        data[get_global_id(0)] = sub_group_reduce_add(2U) + get_sub_group_size();
      }
      #endif)",
                                  "-cl-std=CL3.0"),
                      "count");
    constexpr cl_uint size_for_range = 0x2033;
    std::size_t size = 0;
    expect_success(later_call("clGetKernelSubGroupInfo", kernel(), bench.device(), size_for_range,
                              sizeof group_size, &group_size, sizeof size, &size, nullptr));
    const cl::Buffer data = bench.buffer();
    kernel.setArg(0, data);
    launch_all(bench, kernel);
    EXPECT_EQ(bench.read(data), Words(item_count, 3 * size));
  });
  EXPECT_THAT(report.at("count").groups, testing::ElementsAre(0, testing::Gt(0), testing::Gt(0)));
}

/// As the posing driver takes it: the declarations in SPIR-V, and then the code in OpenCL C.
const std::string posing_spirv = [] {
  const std::vector<Words> instructions{
      {15, 6, 1, 0x6D617473, 'p'}, // OpEntryPoint Kernel %1 "stamp"
      {21, 2, 32, 0},              // %2 = OpTypeInt 32 0
      {32, 3, 5, 2},               // %3 = OpTypePointer CrossWorkgroup %2
      {32, 4, 4, 2},               // %4 = OpTypePointer Workgroup %2
      {54, 8, 1, 0, 9},            // %1 = OpFunction %8 None %9
      {55, 3, 5},                  // %5 = OpFunctionParameter %3
      {55, 4, 6},                  // %6 = OpFunctionParameter %4
      {55, 2, 7}};                 // %7 = OpFunctionParameter %2
  Words words{0x07230203, 0x10000, 0, 10, 0};
  for (Words instruction : instructions) {
    instruction[0] |= instruction.size() << 16;
    words.insert(words.end(), instruction.begin(), instruction.end());
  }
  return std::string(reinterpret_cast<char *>(words.data()), words.size() * sizeof(cl_uint)) +
         R"(// Posing SPIR-V
    kernel void stamp(global uint *data, local uint *unused, uint factor) {
      data[get_global_id(0)] = factor * CONSTANT_7;
    })";
}();

cl::Program from_spirv(const Bench &bench, const std::string &bytes = posing_spirv) {
  cl_int status = CL_SUCCESS;
  cl::Program program(later_call<cl_program>("clCreateProgramWithIL", bench.context(), bytes.data(),
                                             bytes.size(), &status));
  expect_success(status);
  return program;
}

cl_int specialize(const cl::Program &program, cl_uint id, cl_uint value) {
  return later_call("clSetProgramSpecializationConstant", program(), id, sizeof value, &value);
}

TEST(Spirv, RunsOnThePrimaryHoweverItWasBuilt) {
  const Report report = report_on([] {
    const Bench bench;
    const auto stamped = [&](const cl::Program &program) {
      const cl::Buffer data = bench.buffer();
      bench.launch(program, "stamp", {}, data, cl::Local(4), 2U);
      return bench.read(data);
    };
    const cl::Program program = from_spirv(bench);
    constexpr cl_program_info il = 0x1169;
    std::vector<char> kept;
    program.getInfo(il, &kept);
    EXPECT_THAT(kept, testing::ElementsAreArray(posing_spirv));
    EXPECT_NE(specialize(program, 8, 1), CL_SUCCESS);
    expect_success(specialize(program, 7, 11));
    program.build();
    EXPECT_EQ(stamped(program), Words(item_count, 22));

    const cl::Program::Binaries binaries = program.getInfo<CL_PROGRAM_BINARIES>();
    EXPECT_THAT(std::string(binaries[0].begin(), binaries[0].end()),
                testing::StartsWith("clcl-binary 2 "));
    const cl::Program loaded(bench.context, {bench.device}, binaries);
    loaded.build();
    EXPECT_EQ(stamped(loaded), Words(item_count, 22));

    expect_success(specialize(program, 7, 12));
    program.compile();
    const cl::Program other(bench.context, advance_source);
    other.compile();
    EXPECT_EQ(stamped(cl::linkProgram(program, other)), Words(item_count, 24));
    EXPECT_EQ(specialize(other, 7, 1), CL_INVALID_PROGRAM);
    EXPECT_EQ(code_of([&] { from_spirv(bench, "text"); }), CL_INVALID_VALUE);
  });
  EXPECT_THAT(report.at("stamp").groups, testing::ElementsAre(0, 3 * item_count / group_size, 0));
  EXPECT_THAT(report.at("stamp").reason, testing::HasSubstr("SPIR-V"));
}

} // namespace

std::string later_features(const cl::Device &device) {
  const Bench bench(0, device);
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  const auto has_function = [&](const char *name) {
    return clGetExtensionFunctionAddressForPlatform(device.getInfo<CL_DEVICE_PLATFORM>(), name) !=
           nullptr;
  };
  const auto marks = [](std::initializer_list<bool> signs) {
    std::string text;
    for (const bool sign : signs) text += sign ? '+' : '-';
    return text;
  };
  return "svm" +
         marks({answer_of<cl_bitfield>(device, svm_capabilities) != 0,
                allocate_svm(bench) != nullptr}) +
         " sub-groups" +
         marks({answer_of<cl_uint>(device, max_sub_groups) != 0,
                extensions.find("subgroups") != extensions.npos}) +
         " spirv" +
         marks({!answer_of<std::string>(device, il_version).empty(),
                extensions.find("il_program") != extensions.npos,
                has_function("clCreateProgramWithILKHR"),
                code_of([&] { from_spirv(bench); }) == CL_SUCCESS});
}

} // namespace clcl::test
