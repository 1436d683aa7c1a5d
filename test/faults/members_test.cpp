// Members that differ from the primary, refuse for a moment, or say what is not so.
#include "support/plain_opencl.hpp"

#include "override.hpp"
#include "support/scratch.hpp"

#include <atomic>
#include <clcl/clcl.hpp>
#include <cstring>
#include <future>
#include <gmock/gmock.h>
#include <map>
#include <thread>

namespace clcl::test {
namespace {

using Dispatch = cl_icd_dispatch;
using Ints = std::vector<cl_int>;
using testing::ElementsAre;

constexpr std::size_t ints = 1024, ints_in_group = 4;
const std::string member_kernels = R"(
  kernel void add(global int *x) { x[get_global_id(0)] += 1; }
  kernel void copy(global const int *from, global int *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
  }
  __attribute__((reqd_work_group_size(512, 1, 1)))
  kernel void wide(global int *x) { x[get_global_id(0)] += get_local_size(0); })";

/// Has some devices of one driver give other answers.
class Disguise {
public:
  explicit Disguise(cl_device_id any)
      : info_(any,
              [this](auto real, cl_device_id device, cl_device_info name, std::size_t room,
                     void *value, std::size_t *size) -> cl_int {
                const auto found = answers_.find({device, name});
                if (found == answers_.end()) return real(device, name, room, value, size);
                if (value != nullptr) found->second.copy(static_cast<char *>(value), room);
                if (size != nullptr) *size = found->second.size();
                return CL_SUCCESS;
              }) {}

  template <class T> void answer(cl_device_id device, cl_device_info name, const T &value) {
    answers_[{device, name}].assign(reinterpret_cast<const char *>(&value), sizeof value);
  }

private:
  std::map<std::pair<cl_device_id, cl_device_info>, std::string> answers_;
  Override<&Dispatch::clGetDeviceInfo> info_;
};

/// A program of the compound device. That keeps its members for good, so a test that changes them
/// runs `in_new_process`.
struct Client {
  cl::Device device{load_compound_device()};
  PlainProgram plain{device, member_kernels, ""};

  cl::Event launch(const char *name, const cl::Buffer &data, std::size_t group = ints_in_group) {
    cl::Kernel kernel(plain.program, name);
    kernel.setArg(0, data);
    cl::Event event;
    plain.queue.enqueueNDRangeKernel(kernel, {}, ints, group, nullptr, &event);
    return event;
  }
  Ints read(const cl::Buffer &data) const {
    Ints values(ints);
    plain.queue.enqueueReadBuffer(data, CL_TRUE, 0, ints * sizeof(cl_int), values.data());
    return values;
  }
  cl::Buffer zeros(std::size_t count = ints) const {
    return {plain.context, CL_MEM_COPY_HOST_PTR, count * sizeof(cl_int), Ints(count).data()};
  }
};

class Members : public testing::Test {
protected:
  Members() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// `body` must pass its own checks and print what matches `errors`.
  static void in_new_process(const std::function<void()> &body, const char *errors = "^$") {
    EXPECT_EXIT((body(), std::exit(HasFailure() ? 1 : 0)), testing::ExitedWithCode(0), errors);
  }
  static std::vector<cl_device_id> selected(std::string_view list) {
    std::vector<cl_device_id> ids;
    for (const Device &device : devices(list)) ids.push_back(device.id);
    return ids;
  }
  static Ints contents(const Buffer &buffer) {
    Ints values(buffer.size() / sizeof(cl_int));
    buffer.read(values);
    return values;
  }

  // Two devices of PoCL, and one of another driver.
  const std::vector<cl_device_id> real = selected("0,1,2");
  const ScopedVariable two{"CLCL_DEVICES", "0,1"};
};

TEST_F(Members, OneThatCannotCompileIsLeftOut) {
  in_new_process(
      [&] {
        Disguise disguise(real[1]);
        disguise.answer(real[1], CL_DEVICE_COMPILER_AVAILABLE, cl_bool(CL_FALSE));
        disguise.answer(real[1], CL_DEVICE_VERSION, "OpenCL 1.0");
        Client client;
        EXPECT_TRUE(client.device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>());
        EXPECT_THAT(client.device.getInfo<CL_DEVICE_VERSION>(), testing::HasSubstr("3.0"));
        const cl::Buffer data = client.zeros();
        client.launch("add", data);
        EXPECT_EQ(client.read(data), Ints(ints, 1));
      },
      "^clcl: warning: going on without [^\n]*, since it cannot compile kernels\n$");
}

TEST_F(Members, PoclLoadsItsOwnBinaryOnceTheProgramHasAskedForOne) {
  in_new_process([&] {
    const ScratchFolder folder;
    const ScopedVariable cache("CLCL_CACHE_DIR", folder.path());
    const ScopedVariable one("CLCL_DEVICES", "0");
    std::atomic<int> compiled = 0;
    const Override<&Dispatch::clCreateProgramWithSource> sources(
        real[0], [&](auto call, auto... arguments) { return ++compiled, call(arguments...); });
    std::ignore = Client();
    const auto binaries = Client().plain.program.getInfo<CL_PROGRAM_BINARIES>();
    EXPECT_EQ(compiled, 2);
    Client client;
    client.plain.program = {client.plain.context, {client.device}, binaries};
    client.plain.program.build();
    EXPECT_EQ(compiled, 2);
    const cl::Buffer data = client.zeros();
    client.launch("add", data);
    EXPECT_EQ(client.read(data), Ints(ints, 1));

    // Loading the program's binary fills an empty cache again.
    const ScopedVariable empty("CLCL_CACHE_DIR", folder.path() / "empty");
    for (int run = 0; run < 2; ++run) {
      const cl::Context context(client.device);
      cl::Program(context, {client.device}, binaries).build();
      EXPECT_EQ(compiled, 3);
    }
  });
}

TEST_F(Members, NarrowAddressesCountOnlyWhereAllHaveThem) {
  in_new_process(
      [&] {
        Disguise disguise(real[0]);
        disguise.answer(real[0], CL_DEVICE_ADDRESS_BITS, cl_uint(32));
        EXPECT_THAT(selected("0,1"), ElementsAre(real[1]));
        EXPECT_THAT(selected("0"), ElementsAre(real[0]));
        EXPECT_EQ(cl::Device(load_compound_device()).getInfo<CL_DEVICE_ADDRESS_BITS>(), 64U);
      },
      "32-bit addresses");
}

TEST_F(Members, AProcessorUnderTwoDriversCountsOnce) {
  EXPECT_EQ(selected("all"), real);
  Disguise disguise(real[2]);
  disguise.answer(real[2], CL_DEVICE_TYPE, cl_device_type(CL_DEVICE_TYPE_CPU));
  disguise.answer(real[2], CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint(1));
  disguise.answer(real[2], CL_DEVICE_MAX_CLOCK_FREQUENCY, cl_uint(1));
  EXPECT_THAT(selected("all"), ElementsAre(real[0], real[1]));
  EXPECT_EQ(selected("0,1,2"), real);
  disguise.answer(real[2], CL_DEVICE_MAX_CLOCK_FREQUENCY, cl_uint(1'000'000));
  EXPECT_THAT(selected("cpu"), ElementsAre(real[2]));
}

TEST_F(Members, AGpuUnderTwoDriversCountsOnce) {
  in_new_process([&] {
    // One stand-in serves both drivers.
    static const std::vector<cl_device_id> &ids = real;
    static std::array<cl_api_clGetDeviceInfo, 2> own;
    const auto as_gpu = [](cl_device_id device, cl_device_info name, std::size_t room, void *value,
                           std::size_t *size) -> cl_int {
      const auto give = [&](const auto &answer) {
        if (value != nullptr) std::memcpy(value, &answer, sizeof answer);
        if (size != nullptr) *size = sizeof answer;
        return CL_SUCCESS;
      };
      switch (name) {
      case CL_DEVICE_TYPE: return give(cl_device_type(CL_DEVICE_TYPE_GPU));
      case CL_DEVICE_EXTENSIONS: return give("cl_khr_pci_bus_info");
      case CL_DEVICE_MAX_CLOCK_FREQUENCY: return give(cl_uint(device == ids[2] ? 1 : 1'000'000));
      case CL_DEVICE_PCI_BUS_INFO_KHR:
        return give(cl_device_pci_bus_info_khr{0, device == ids[0] ? 1U : 2U, 0, 0});
      default: return own[device == ids[2] ? 1 : 0](device, name, room, value, size);
      }
    };
    own = {std::exchange(open_dispatch_table(real[0]).clGetDeviceInfo, as_gpu),
           std::exchange(open_dispatch_table(real[2]).clGetDeviceInfo, as_gpu)};
    EXPECT_THAT(selected("gpu"), ElementsAre(real[0], real[1]));
  });
}

TEST_F(Members, NoCompilerDefinesAFeatureThatAnotherMemberLacks) {
  in_new_process(
      [&] {
        constexpr cl_device_info features = 0x106F;
        Disguise disguise(real[1]);
        disguise.answer(real[1], features, std::array<char, 68>{});
        const Client client;
        const auto builds = [&](const std::string &test) {
          cl::Program program(client.plain.context,
                              test + " __opencl_c_fp64\n#error\n#endif\nkernel void k() {}");
          return clBuildProgram(program(), 0, nullptr, "-cl-std=CL3.0", nullptr, nullptr) ==
                 CL_SUCCESS;
        };
        EXPECT_TRUE(builds("#ifdef"));
        EXPECT_FALSE(builds("#ifndef"));
      },
      "");
}

TEST_F(Members, TheStrictestDoesNotRefuseForThePrimary) {
  in_new_process([&] {
    constexpr std::size_t offset = 128;
    Disguise disguise(real[1]);
    disguise.answer(real[1], CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint(8 * 4096));
    disguise.answer(real[1], CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong(4096));
    disguise.answer(real[1], CL_DEVICE_MAX_CLOCK_FREQUENCY, cl_uint(1));
    const ScopedVariable schedule("CLCL_SCHEDULE", "static");
    Client client;
    cl::Buffer whole = client.zeros(4 * ints);
    cl_buffer_region region{offset, ints * sizeof(cl_int)};
    client.launch("add", whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region));
    Ints expected(ints, 1);
    std::fill_n(expected.begin(), offset / sizeof(cl_int), 0);
    EXPECT_EQ(client.read(whole), expected);
    region.origin = 4;
    EXPECT_THROW(whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region), cl::Error);
  });
}

TEST_F(Members, TheDriverDecidesOnARequiredGroupSize) {
  Disguise disguise(real[0]);
  for (const std::size_t i : {0, 1})
    disguise.answer(real[i], CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t(256));
  const Context context;
  const Buffer data(context, Ints(ints));
  Kernel(Program::from_source(context, member_kernels), "wide")({{ints}, {512}}, data);
  EXPECT_EQ(contents(data), Ints(ints, 512));
}

TEST_F(Members, AnArrayOfTheLargestSizeNeedsNoAlignment) {
  constexpr std::size_t largest = ints * sizeof(cl_int);
  Disguise disguise(real[0]);
  for (const std::size_t i : {0, 1})
    disguise.answer(real[i], CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong(largest));
  const ScopedVariable in_place("CLCL_IN_PLACE", "1");
  const Override<&Dispatch::clCreateBuffer> limit(
      real[0],
      [](auto create, cl_context context, cl_mem_flags flags, std::size_t size, auto... rest) {
        return create(context, flags, size > largest ? 0 : size, rest...);
      });
  alignas(128) std::array<cl_int, ints + 4> array{};
  const Context context;
  const Buffer data = Buffer::wrap(context, &array[4], largest);
  Kernel(Program::from_source(context, member_kernels), "add")({{ints}, {ints_in_group}}, data);
  EXPECT_EQ(contents(data), Ints(ints, 1));
}

TEST_F(Members, OneThatRefusedIsTriedAgainLessAndLessOften) {
  std::atomic<bool> refusing = true;
  std::atomic<int> refusals = 0;
  const Override<&Dispatch::clEnqueueNDRangeKernel> launches(
      real[1], [&](auto enqueue, cl_command_queue queue, auto... rest) -> cl_int {
        cl_device_id device = nullptr;
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(void *), &device, nullptr);
        if (device != real[1] || !refusing) return enqueue(queue, rest...);
        ++refusals;
        return CL_OUT_OF_RESOURCES;
      });
  const Context context;
  const Buffer data(context, Ints(ints));
  const Kernel add =
      Kernel(Program::from_source(context, member_kernels), "add").with(Schedule("static"));
  const auto split_after = [&](int times) {
    while (times-- > 0) add({{ints}, {ints_in_group}}, data);
    return context.report().kernels.at(0).split_launches;
  };
  EXPECT_EQ(split_after(1), 0U);
  refusing = false;
  EXPECT_EQ(split_after(9), 8U);
  refusing = true;
  EXPECT_EQ(split_after(200), 8U);
  EXPECT_EQ(refusals, 1 + 5);
  EXPECT_EQ(contents(data), Ints(ints, 210));
}

TEST_F(Members, AJobStaysOnTheChosenOneWhenItHasToEvict) {
  const ScopedVariable cap("CLCL_DEVICE_MEMORY", "6K");
  const Context context;
  const Kernel add = Kernel(Program::from_source(context, member_kernels), "add").on(1, true);
  const Buffer first(context, Ints(ints)), second(context, Ints(ints));
  for (const Buffer &data : {first, second, first}) add({{ints}, {ints_in_group}}, data);
  context.finish();
  EXPECT_THAT(context.report().kernels.at(0).groups, ElementsAre(0, 3 * ints / ints_in_group));
  EXPECT_EQ(contents(first), Ints(ints, 2));
}

TEST_F(Members, ALaunchThatMustNotWaitIsNoJobOnAChosenOne) {
  const Context context;
  const Program program = Program::from_source(
      context,
      R"(kernel void poll(global int *x) { if (++x[get_global_id(0)] < 0) printf("!"); })");
  const Buffer data(context, Ints(ints));
  Kernel(program, "poll").on(1, true)({{ints}, {ints_in_group}}, data);
  EXPECT_EQ(contents(data), Ints(ints, 1));
  EXPECT_EQ(context.report().kernels.at(0).job_launches, 0U);
}

TEST_F(Members, BytesThatWereNeverWrittenAreNoMismatch) {
  std::atomic<char> garbage = 0;
  const Override<&Dispatch::clCreateBuffer> dirty(real[0], [&](auto create, cl_context context,
                                                               cl_mem_flags flags, std::size_t size,
                                                               void *data, cl_int *status) {
    if (data != nullptr) return create(context, flags, size, data, status);
    return create(context, flags | CL_MEM_COPY_HOST_PTR, size, std::string(size, ++garbage).data(),
                  status);
  });
  const ScopedVariable verify("CLCL_VERIFY", "1");
  const Context context;
  const Buffer fresh(context, ints * sizeof(cl_int)), out(context, Ints(ints));
  const Kernel copy(Program::from_source(context, member_kernels), "copy");
  testing::internal::CaptureStderr();
  copy.with(Schedule("static"))({{ints}, {ints_in_group}}, fresh, out);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(context.report().kernels.at(0).split_launches, 1U);
}

TEST_F(Members, TimersThatDoNotRunAreReplacedByTheHosts) {
  in_new_process([&] {
    constexpr std::chrono::nanoseconds least{2'000'000};
    const Override<&Dispatch::clEnqueueNDRangeKernel> slow(real[0],
                                                           [&](auto enqueue, auto... rest) {
                                                             std::this_thread::sleep_for(least);
                                                             return enqueue(rest...);
                                                           });
    const Override<&Dispatch::clGetEventProfilingInfo> constant(
        real[0], [](auto, cl_event, cl_profiling_info name, std::size_t, void *value, auto) {
          *static_cast<cl_ulong *>(value) = name - CL_PROFILING_COMMAND_QUEUED;
          return CL_SUCCESS;
        });
    Client client;
    client.plain.queue = {client.plain.context, client.device, CL_QUEUE_PROFILING_ENABLE};
    const cl::Buffer data = client.zeros();
    for (int round = 0; round < 3; ++round) {
      const cl::Event event = client.launch("add", data);
      event.wait();
      EXPECT_GE(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                    event.getProfilingInfo<CL_PROFILING_COMMAND_START>(),
                cl_ulong(least.count()));
    }
  });
}

TEST_F(Members, ARemoteCallThatWasGivenUpOnKeepsItsArguments) {
  in_new_process(
      [&] {
        // The driver outlives the test, as it outlives the call.
        auto &disguise = *new Disguise(real[1]);
        disguise.answer(real[1], CL_DEVICE_VERSION, "OpenCL 3.0 pocl-remote");
        static std::atomic<bool> lost = false;
        static const cl_device_id remote = real[1];
        static const auto info = open_dispatch_table(remote).clGetDeviceInfo;
        open_dispatch_table(remote).clGetDeviceInfo = [](cl_device_id device, cl_device_info name,
                                                         std::size_t room, void *value,
                                                         std::size_t *size) -> cl_int {
          const bool gone = lost && device == remote && name == CL_DEVICE_AVAILABLE;
          return gone ? CL_DEVICE_NOT_AVAILABLE : info(device, name, room, value, size);
        };
        std::promise<void> resume;
        std::promise<std::size_t> seen;
        new Override<&Dispatch::clEnqueueNDRangeKernel>(
            remote,
            [&](auto enqueue, auto queue, auto kernel, auto dimensions, auto offset,
                const std::size_t *global, auto... rest) -> cl_int {
              if (lost.exchange(true))
                return enqueue(queue, kernel, dimensions, offset, global, rest...);
              resume.get_future().wait();
              seen.set_value(*global);
              return CL_DEVICE_NOT_AVAILABLE;
            });
        const Context context;
        const Kernel add(Program::from_source(context, member_kernels), "add");
        const Buffer data(context, Ints(2 * ints));
        EXPECT_THROW(add.on(1)({{ints}, {ints_in_group}}, data), Error);
        // This call uses the same part of the stack.
        add.on(0)({{2 * ints}, {ints_in_group}}, data);
        resume.set_value();
        EXPECT_EQ(seen.get_future().get(), ints);
      },
      "");
}

} // namespace
} // namespace clcl::test
