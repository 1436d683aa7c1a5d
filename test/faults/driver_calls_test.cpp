// What the executor asks of the drivers, and on which thread. It counts calls, and times nothing.
#include "support/plain_opencl.hpp"

#include "override.hpp"
#include "support/scratch.hpp"

#include <atomic>
#include <clcl/clcl.hpp>
#include <gmock/gmock.h>
#include <mutex>
#include <set>
#include <thread>

namespace clcl::test {
namespace {

constexpr std::size_t elements = 1024, elements_in_group = 16;
constexpr std::size_t element_bytes = elements * sizeof(cl_int);
const std::string stepping = "kernel void next(global int *x) { x[get_global_id(0)] += 1; }";

struct DriverCall {
  enum Kind : std::uint8_t { Launch, Wait, Allocation, Pinning, Opening };
  Kind kind;
  const void *object = nullptr; ///< A launch's queue, or the device that is opened.
  bool with_event = false;
  std::thread::id thread = std::this_thread::get_id();
};

class DriverCalls : public testing::Test {
protected:
  using Calls = std::vector<DriverCall>;

  /// The calls of one kind since the last `forget`.
  Calls calls(DriverCall::Kind kind, bool on_this_thread = false) {
    const std::lock_guard lock(mutex_);
    Calls found = calls_;
    std::erase_if(found, [&](const DriverCall &call) {
      return call.kind != kind || (on_this_thread && call.thread != std::this_thread::get_id());
    });
    return found;
  }
  void forget() {
    const std::lock_guard lock(mutex_);
    calls_.clear();
  }
  static std::set<const void *> objects(const Calls &calls) {
    std::set<const void *> all;
    for (const DriverCall &call : calls) all.insert(call.object);
    return all;
  }

  /// A program of the compound device.
  struct Stepper : PlainProgram {
    Stepper() : PlainProgram(cl::Device(load_compound_device()), stepping, "") {}

    cl::Buffer zeros(std::size_t bytes = element_bytes) const {
      return {context, CL_MEM_COPY_HOST_PTR, bytes, std::vector<char>(bytes).data()};
    }
    void launch(const cl::CommandQueue &on, const cl::Buffer &data) {
      kernel.setArg(0, data);
      on.enqueueNDRangeKernel(kernel, {}, elements, elements_in_group);
    }
    /// Past the first launches, which are timed.
    void warm_up(const cl::Buffer &data) {
      for (int i = 0; i < warm_ups; ++i) launch(queue, data), queue.finish();
    }
    cl_int first_of(const cl::Buffer &data) const {
      cl_int value = 0;
      queue.enqueueReadBuffer(data, CL_TRUE, 0, sizeof value, &value);
      return value;
    }

    cl::Kernel kernel{program, "next"};
  };
  static constexpr int warm_ups = 16;
  std::function<void()> before_transfer = [] {};

private:
  void note(DriverCall call) {
    const std::lock_guard lock(mutex_);
    calls_.push_back(call);
  }
  struct Waiting {
    cl_int operator()(auto real, auto... rest) const {
      return self->note({DriverCall::Wait}), real(rest...);
    }
    DriverCalls *self;
  };
  struct Transferring {
    cl_int operator()(auto real, auto queue, auto buffer, cl_bool blocking, auto... rest) const {
      if (blocking) self->note({DriverCall::Wait});
      self->before_transfer();
      return real(queue, buffer, blocking, rest...);
    }
    DriverCalls *self;
  };

  std::mutex mutex_;
  Calls calls_;
  cl_device_id gpu_ = devices("gpu").at(0).id;
  Override<&cl_icd_dispatch::clEnqueueNDRangeKernel> launches_{
      gpu_, [this](auto real, cl_command_queue queue, auto... rest) {
        note({DriverCall::Launch, queue, std::get<cl_event *>(std::tuple(rest...)) != nullptr});
        return real(queue, rest...);
      }};
  Override<&cl_icd_dispatch::clFinish> finishes_{gpu_, Waiting{this}};
  Override<&cl_icd_dispatch::clWaitForEvents> waits_{gpu_, Waiting{this}};
  Override<&cl_icd_dispatch::clEnqueueReadBuffer> reads_{gpu_, Transferring{this}};
  Override<&cl_icd_dispatch::clEnqueueWriteBuffer> writes_{gpu_, Transferring{this}};
  Override<&cl_icd_dispatch::clCreateBuffer> buffers_{
      gpu_, [this](auto real, cl_context context, cl_mem_flags flags, auto... rest) {
        note({(flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? DriverCall::Pinning : DriverCall::Allocation});
        return real(context, flags, rest...);
      }};
  Override<&cl_icd_dispatch::clCreateContext> contexts_{
      gpu_, [this](auto real, auto properties, cl_uint count, auto ids, auto... rest) {
        note({DriverCall::Opening, ids[0]});
        return real(properties, count, ids, rest...);
      }};
};

TEST_F(DriverCalls, SplitsAreEnqueuedBehindEachOtherWithoutAWait) {
  const Context context;
  const Kernel next =
      Kernel(Program::from_source(context, stepping), "next").with(Schedule("static"));
  std::vector<cl_int> values(elements);
  const Buffer data(context, values);
  next({{elements}, {elements_in_group}}, data);
  context.finish();
  forget();
  for (int i = 0; i < 3; ++i) next({{elements}, {elements_in_group}}, data);
  EXPECT_EQ(calls(DriverCall::Launch, true).size(), 6);
  EXPECT_EQ(objects(calls(DriverCall::Launch)).size(), 2);
  EXPECT_EQ(calls(DriverCall::Wait).size(), 0);
  data.read(values);
  EXPECT_THAT(values, testing::Each(4));
}

TEST_F(DriverCalls, ALaunchOnResidentDataIsOneCallOnTheCallersThread) {
  Stepper stepper;
  const cl::Buffer data = stepper.zeros();
  stepper.warm_up(data);
  forget();
  for (int i = 0; i < 50; ++i) stepper.launch(stepper.queue, data);
  EXPECT_EQ(calls(DriverCall::Launch, true).size(), 50);
  EXPECT_THAT(calls(DriverCall::Launch), Each(testing::Field(&DriverCall::with_event, false)));
  EXPECT_EQ(calls(DriverCall::Wait).size(), 0);
  EXPECT_EQ(stepper.first_of(data), warm_ups + 50);
}

// A lengthy launch that is planned asks for its time every eighth time.
TEST_F(DriverCalls, LengthyLaunchesNeedNoPlanOnceTheirLoopStaysOnOneGpu) {
  const ScratchFolder folder;
  const ScopedVariable cache("CLCL_CACHE_DIR", folder.path()), slow("POSING_LAUNCH_US", "400");
  Stepper stepper;
  const cl::Buffer data = stepper.zeros();
  stepper.kernel.setArg(0, data);
  int launches = 0;
  const auto timed = [&](std::size_t size) {
    forget();
    for (int i = 0; i < 16; ++i, ++launches)
      stepper.queue.enqueueNDRangeKernel(stepper.kernel, {}, size, elements_in_group);
    stepper.queue.finish();
    return std::ranges::count(calls(DriverCall::Launch), true, &DriverCall::with_event);
  };
  while (timed(elements_in_group) != 0) ASSERT_LT(launches, 4000);
  EXPECT_GT(timed(2 * elements_in_group), 0);
  EXPECT_EQ(stepper.first_of(data), launches);
}

TEST_F(DriverCalls, TimesAreFetchedWhenTheProgramAsksForThem) {
  std::atomic<std::size_t> queries = 0;
  const Override<&cl_icd_dispatch::clGetEventProfilingInfo> counter(
      devices("gpu").at(0).id, [&](auto real, auto... rest) { return ++queries, real(rest...); });
  const ScopedVariable launch_time("POSING_LAUNCH_US", "20"), no_delay("POSING_DELAY_US", "0");
  const ScopedVariable variants("CLCL_SPECIALIZE", "auto");
  Stepper stepper;
  stepper.queue = cl::CommandQueue(stepper.context, CL_QUEUE_PROFILING_ENABLE);
  const cl::Buffer data = stepper.zeros();
  stepper.warm_up(data);
  queries = 0;
  std::vector<cl::Event> events(600);
  for (cl::Event &event : events)
    stepper.queue.enqueueNDRangeKernel(stepper.kernel, {}, elements, elements_in_group, {}, &event);
  stepper.queue.finish();
  EXPECT_LT(queries, events.size() / 4) << "only a sample is timed, for the report and for loops";
  cl_ulong busy = 0;
  for (const cl::Event &event : events)
    busy += event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
            event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  EXPECT_GE(queries, events.size());
  EXPECT_GT(busy, events.size() * 10'000);
}

TEST_F(DriverCalls, NonBlockingCallsDoNotWait) {
  for (const std::size_t bytes : {element_bytes, std::size_t(8) << 20}) {
    Stepper stepper;
    const cl::Buffer data = stepper.zeros(bytes), copy = stepper.zeros(bytes);
    stepper.warm_up(data);
    const std::vector<cl_int> sevens(bytes / sizeof(cl_int), 7);
    std::vector<cl_int> result(sevens.size());
    const cl::CommandQueue &queue = stepper.queue;
    forget();
    stepper.launch(queue, data);
    queue.enqueueWriteBuffer(data, CL_FALSE, 0, bytes, sevens.data());
    stepper.launch(queue, data);
    queue.enqueueCopyBuffer(data, copy, 0, 0, bytes);
    queue.enqueueReadBuffer(copy, CL_FALSE, 0, bytes, result.data());
    void *const mapped = queue.enqueueMapBuffer(data, CL_FALSE, CL_MAP_READ, 0, bytes);
    queue.enqueueUnmapMemObject(data, mapped);
    stepper.launch(queue, data);
    EXPECT_EQ(calls(DriverCall::Wait, true).size(), 0) << bytes;
    queue.finish();
    EXPECT_EQ(result[0], 8);
    EXPECT_EQ(stepper.first_of(data), 9);
  }
}

TEST_F(DriverCalls, BriefLaunchesDoNotPileUpBehindADeferredCommand) {
  constexpr int most_pending = 1024, launches = 2 * most_pending;
  std::vector<char> result(8 << 20);
  Stepper stepper;
  const cl::Buffer data = stepper.zeros(result.size());
  stepper.warm_up(data);
  std::atomic<int> returned = 0;
  int ahead = 0;
  std::once_flag once;
  const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
  before_transfer = [&] {
    std::call_once(once, [&] {
      for (int waited = 0; waited < 100 && returned < most_pending - 8; ++waited) pause();
      pause();
      ahead = returned;
    });
  };
  stepper.queue.enqueueReadBuffer(data, CL_FALSE, 0, result.size(), result.data());
  for (; returned < launches; ++returned) stepper.launch(stepper.queue, data);
  EXPECT_EQ(stepper.first_of(data), warm_ups + launches);
  before_transfer = [] {};
  EXPECT_GE(ahead, most_pending - 8);
  EXPECT_LE(ahead, most_pending);
}

TEST_F(DriverCalls, EachOfAProgramsQueuesHasItsOwnOnTheGpu) {
  Stepper stepper;
  const cl::CommandQueue other(stepper.context);
  const cl::Buffer a = stepper.zeros(), b = stepper.zeros();
  stepper.warm_up(a), stepper.warm_up(b);
  forget();
  stepper.launch(stepper.queue, a), stepper.launch(other, b);
  stepper.queue.finish(), other.finish();
  EXPECT_EQ(objects(calls(DriverCall::Launch)).size(), 2);
}

TEST_F(DriverCalls, AReleasedBufferServesTheNextOfItsSize) {
  const ScopedVariable one("CLCL_DEVICES", "0");
  const Context context;
  const Kernel next(Program::from_source(context, stepping), "next");
  forget();
  for (cl_int start = 0; start < 20; ++start) {
    std::vector<cl_int> values(elements, start);
    const Buffer temporary(context, values);
    next({{elements}, {elements_in_group}}, temporary);
    temporary.read(values);
    EXPECT_THAT(values, testing::Each(start + 1));
  }
  EXPECT_EQ(calls(DriverCall::Allocation).size(), 1);
}

TEST_F(DriverCalls, NothingIsPinnedWithoutABudget) {
  for (const bool budget : {true, false}) {
    const ScopedVariable pinned("CLCL_PINNED_MEMORY", budget ? "1G" : "0");
    forget();
    Stepper stepper;
    const cl::Buffer data = stepper.zeros(8 << 20);
    stepper.warm_up(data);
    std::vector<cl_int> values(2 << 20);
    stepper.queue.enqueueReadBuffer(data, CL_TRUE, 0, 8 << 20, values.data());
    EXPECT_EQ(values[0], warm_ups);
    EXPECT_EQ(!calls(DriverCall::Pinning).empty(), budget);
  }
}

TEST_F(DriverCalls, ATwinThatHadNoWorkInAnEarlierRunIsNotOpened) {
  const ScratchFolder folder;
  const ScopedVariable cache("CLCL_CACHE_DIR", folder.path());
  for (const std::size_t expected : {2, 1}) {
    forget();
    const Context context;
    Kernel(Program::from_source(context, stepping), "next")(
        {{elements}, {elements_in_group}}, Buffer(context, std::vector<cl_int>(elements)));
    context.finish();
    EXPECT_EQ(objects(calls(DriverCall::Launch)).size(), 1);
    EXPECT_EQ(objects(calls(DriverCall::Opening)).count(context.devices().at(1).id), expected - 1);
  }
}

TEST_F(DriverCalls, AMemberWithoutWorkIsNeverOpened) {
  // An earlier run's timings would keep the twin closed, whatever the kernel.
  const ScratchFolder folder;
  const ScopedVariable cache("CLCL_CACHE_DIR", folder.path());
  const Context context;
  const Buffer data(context, std::vector<cl_int>(elements));
  const char *const unsplittable = R"(kernel void next(global ulong *x) {
    if (get_global_id(0) == 0) x[0] = (ulong)x;
  })";
  Kernel(Program::from_source(context, unsplittable), "next")({{elements}, {elements_in_group}},
                                                              data);
  context.finish();
  EXPECT_EQ(calls(DriverCall::Launch).size(), 1);
  EXPECT_EQ(objects(calls(DriverCall::Opening)).count(context.devices().at(1).id), 0);
}

} // namespace
} // namespace clcl::test
