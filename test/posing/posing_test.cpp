// The posing driver must punish what OpenCL does not promise, and keep all that it does.
#include "support/plain_opencl.hpp"
#include "support/scratch.hpp"

#include <future>
#include <gmock/gmock.h>
#include <set>

namespace clcl::test {
namespace {

using testing::Each;
using testing::Ne;
using Words = std::vector<cl_uint>;
using Events = std::vector<cl::Event>;

constexpr std::size_t words = 64, bytes = words * sizeof(cl_uint);

/// After launches with the digits 1, 2 and 3, each word tells their order: 123.
const char *const append_source = R"(
  kernel void append(global uint *data, uint digit) {
    data[get_global_id(0)] = 10 * data[get_global_id(0)] + digit;
  })";

class Posing : public testing::Test {
protected:
  cl::CommandQueue new_queue() const { return {context, gpus[0], CL_QUEUE_PROFILING_ENABLE}; }
  cl::Buffer zeros() const { return {context, CL_MEM_COPY_HOST_PTR, bytes, Words(words).data()}; }

  cl::Event append(const cl::CommandQueue &on, const cl::Buffer &data, cl_uint digit,
                   const Events &after = {}) {
    if (kernel() == nullptr) kernel = cl::Kernel(built(context, append_source), "append");
    kernel.setArg(0, data), kernel.setArg(1, digit);
    cl::Event event;
    on.enqueueNDRangeKernel(kernel, cl::NullRange, words, 16, &after, &event);
    return event;
  }

  Words read(const cl::Buffer &data) const {
    Words found(words);
    queue.enqueueReadBuffer(data, CL_TRUE, 0, bytes, found.data());
    return found;
  }

  /// The orders in which launches on two queues run, over many rounds.
  std::set<cl_uint> orders(bool second_waits) {
    std::set<cl_uint> seen;
    for (int round = 0; round < 100; ++round) {
      const cl::Buffer data = zeros();
      const cl::CommandQueue other = new_queue();
      cl::UserEvent gate(context);
      const cl::Event first = append(queue, data, 1, {gate});
      const cl::Event second = append(other, data, 2, {second_waits ? first : gate});
      queue.flush(), other.flush();
      gate.setStatus(CL_COMPLETE);
      cl::WaitForEvents({first, second});
      seen.insert(read(data)[0]);
    }
    return seen;
  }

  std::vector<cl::Device> gpus = plain_devices();
  cl::Context context{gpus[0]};
  cl::CommandQueue queue = new_queue();
  cl::Kernel kernel;
};

TEST_F(Posing, OffersDiscreteGpusThatShareNothing) {
  ASSERT_EQ(gpus.size(), 2U);
  for (const cl::Device &gpu : gpus) {
    EXPECT_EQ(gpu.getInfo<CL_DEVICE_TYPE>(), CL_DEVICE_TYPE_GPU);
    EXPECT_FALSE(gpu.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>());
  }
  const cl::Context second(gpus[1]);
  const cl::CommandQueue other(second, gpus[1]);
  const Events foreign{cl::UserEvent(context)};
  EXPECT_THROW(other.enqueueFillBuffer(zeros(), 1, 0, bytes), cl::Error);
  EXPECT_THROW(other.enqueueMarkerWithWaitList(&foreign), cl::Error);
  EXPECT_THROW(append(queue, cl::Buffer(second, 0, bytes), 1), cl::Error);
}

TEST_F(Posing, FreshBuffersHoldGarbage) {
  const Words first = read({context, 0, bytes});
  EXPECT_THAT(first, Each(Ne(0U)));
  EXPECT_NE(read({context, CL_MEM_ALLOC_HOST_PTR, bytes}), first);
}

TEST_F(Posing, HostMemoryIsCurrentOnlyWhileItIsMapped) {
  Words host(words, 4);
  const cl::Buffer data(context, CL_MEM_USE_HOST_PTR, bytes, host.data());
  append(queue, data, 1).wait();
  EXPECT_THAT(host, Each(4U));
  void *mapped = queue.enqueueMapBuffer(data, CL_TRUE, CL_MAP_WRITE, 0, bytes);
  EXPECT_EQ(mapped, host.data());
  EXPECT_THAT(host, Each(41U));
  std::ranges::fill(host, 7);
  EXPECT_THAT(read(data), Each(41U));
  queue.enqueueUnmapMemObject(data, mapped);
  EXPECT_THAT(read(data), Each(7U));
}

TEST_F(Posing, TransfersTouchHostMemoryOnlyWhenTheyRun) {
  const cl::Buffer data = zeros();
  Words source(words, 1), target(words);
  queue.enqueueWriteBuffer(data, CL_FALSE, 0, bytes, source.data());
  queue.enqueueReadBuffer(data, CL_FALSE, 0, bytes, target.data());
  // Waiting for another queue does not flush this one.
  append(new_queue(), zeros(), 1).wait();
  EXPECT_THAT(target, Each(0U));
  std::ranges::fill(source, 2);
  queue.finish();
  EXPECT_THAT(target, Each(2U));
}

TEST_F(Posing, ALaunchKeepsItsArgumentsAndItsObjects) {
  const cl::Buffer result = zeros();
  {
    const cl::Buffer passing = zeros();
    for (const cl_uint digit : {1, 2, 3}) append(queue, passing, digit);
    queue.enqueueCopyBuffer(passing, result, 0, 0, bytes);
    kernel = cl::Kernel();
  }
  EXPECT_THAT(read(result), Each(123U));
}

TEST_F(Posing, QueuesOvertakeEachOtherUnlessAWaitListForbidsIt) {
  EXPECT_EQ(orders(false), (std::set<cl_uint>{12, 21}));
  EXPECT_EQ(orders(true), std::set<cl_uint>{12});
}

TEST_F(Posing, AFailedUserEventFailsWhatWaitsAndTellsItsCallback) {
  const cl::Buffer data = zeros();
  cl::UserEvent gate(context);
  static std::promise<cl_int> told;
  append(queue, data, 1, {gate}).setCallback(CL_COMPLETE, [](cl_event, cl_int status, void *) {
    told.set_value(status);
  });
  queue.flush();
  gate.setStatus(-1);
  EXPECT_LT(told.get_future().get(), 0);
  EXPECT_THAT(read(data), Each(0U));
}

TEST_F(Posing, ALaunchTakesTheArrangedTimeAndStartsLate) {
  const ScopedVariable launch("POSING_LAUNCH_US", "1000"), group("POSING_GROUP_NS", "250000"),
      whole("POSING_WHOLE_US", "1000"), delay("POSING_DELAY_US", "20000");
  const cl::Buffer data = zeros();
  cl_ulong longest_delay = 0;
  for (int round = 0; round < 40; ++round) {
    const auto before = std::chrono::steady_clock::now();
    const cl::Event event = append(new_queue(), data, 1);
    event.wait();
    EXPECT_GE(std::chrono::steady_clock::now() - before, std::chrono::milliseconds(3));
    const cl_ulong start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    EXPECT_EQ(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - start, 3'000'000U);
    longest_delay =
        std::max(longest_delay, start - event.getProfilingInfo<CL_PROFILING_COMMAND_SUBMIT>());
  }
  EXPECT_GT(longest_delay, 2'000'000U);
}

} // namespace
} // namespace clcl::test
