// Events, callbacks, host threads, and objects that go while their commands are waiting.
#include "fixture.hpp"

#include <atomic>
#include <future>
#include <thread>

namespace clcl::test {
namespace {

using Callback = std::function<void(cl_int)>;

void on_completion(cl::Event event, Callback callback) {
  const auto call = [](cl_event, cl_int status, void *data) {
    (*std::unique_ptr<Callback>(static_cast<Callback *>(data)))(status);
  };
  event.setCallback(CL_COMPLETE, call, new Callback(std::move(callback)));
}

void on_destruction(cl::Buffer buffer, std::function<void()> callback) {
  using Function = std::function<void()>;
  const auto call = [](cl_mem, void *data) {
    (*std::unique_ptr<Function>(static_cast<Function *>(data)))();
  };
  buffer.setDestructorCallback(call, new Function(std::move(callback)));
}

cl_int status_of(const cl::Event &event) {
  return event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
}

class Events : public testing::Test {
public:
  cl::Event advance(const cl::Buffer &buffer, cl_uint step,
                    const std::vector<cl::Event> &after = {}) const {
    return bench.launch(program, "advance", after, buffer, step);
  }

  Bench bench{CL_QUEUE_PROFILING_ENABLE};
  cl::Program program = bench.build(advance_source);
  cl::Buffer data = bench.buffer();
  cl::UserEvent gate{bench.context};
};

TEST_F(Events, AUserEventHoldsBackAnInOrderQueue) {
  const cl::Event first = advance(data, 1, {gate}), second = advance(data, 2);
  bench.queue.flush();
  EXPECT_GT(status_of(second), CL_RUNNING);
  gate.setStatus(CL_COMPLETE);
  EXPECT_TRUE(eventually([&] { return status_of(second) == CL_COMPLETE; }));
  EXPECT_EQ(status_of(first), CL_COMPLETE);
  EXPECT_EQ(bench.read(data), advanced(3, 2));
  EXPECT_EQ(code_of([&] { gate.setStatus(CL_COMPLETE); }), CL_INVALID_OPERATION);
}

TEST_F(Events, MappedBytesLastUntilTheCommandsBeforeTheUnmapHaveReadThem) {
  for (const bool released : {false, true}) {
    cl::Buffer source = bench.buffer();
    advance(source, 7, {gate});
    void *const bytes = bench.queue.enqueueMapBuffer(source, CL_FALSE, CL_MAP_READ, 0, byte_count);
    advance(data, 1);
    bench.queue.enqueueWriteBuffer(data, CL_FALSE, 0, byte_count, bytes);
    bench.queue.enqueueUnmapMemObject(source, bytes);
    if (released) source = bench.buffer();
    bench.queue.enqueueFillBuffer(source, cl_uint(9), 0, byte_count);
    if (!released) gate.setStatus(CL_COMPLETE);
    EXPECT_EQ(bench.read(data), advanced(7));
  }
}

TEST_F(Events, ManyThreadsWaitForEventsThatNobodyFlushed) {
  const ScopedVariable slow("POSING_LAUNCH_US", "20000");
  std::vector<std::jthread> threads(12);
  for (std::jthread &thread : threads)
    thread = std::jthread([&, own = bench]() mutable {
      own.queue = cl::CommandQueue(own.context, own.device);
      const cl::Buffer buffer = own.buffer();
      for (int i = 0; i < 5; ++i) {
        cl::Event filled;
        own.queue.enqueueFillBuffer(buffer, cl_uint(0), 0, byte_count, nullptr, &filled);
        own.launch(program, "advance", {filled}, buffer, cl_uint(3)).wait();
      }
      EXPECT_EQ(own.read(buffer), advanced(3));
    });
}

TEST_F(Events, ADestructorCallbackWaitsForAReadIntoTheBuffersOwnMemory) {
  Words words(item_count);
  std::pair<Words *, std::promise<Words>> seen{&words, std::promise<Words>()};
  {
    cl::Buffer own(bench.context, CL_MEM_USE_HOST_PTR, byte_count, words.data());
    own.setDestructorCallback(
        [](cl_mem, void *given) {
          auto &[memory, promise] = *static_cast<decltype(seen) *>(given);
          promise.set_value(*memory);
        },
        &seen);
    advance(own, 2).wait();
    advance(own, 3);
    bench.queue.enqueueReadBuffer(own, CL_FALSE, 0, byte_count, words.data());
  }
  bench.queue.finish();
  EXPECT_EQ(seen.second.get_future().get(), advanced(5, 2));
}

TEST_F(Events, ACommandFailsWithOneInItsWaitListThatFailedLate) {
  const ScopedVariable cap("CLCL_DEVICE_MEMORY", "8K");
  const Bench capped;
  const cl::CommandQueue other(capped.context, capped.device);
  const cl::Program chasing =
      capped.build("kernel void chase(global uint *a) { a[a[get_global_id(0)]] = 1; }");
  const cl::Buffer large = capped.buffer(Words(16 * item_count)), small = capped.buffer();
  cl::UserEvent start(capped.context);
  const std::vector<cl::Event> launch{capped.launch(chasing, "chase", {start}, large)};
  cl::Event fill;
  other.enqueueFillBuffer(small, cl_uint(5), 0, byte_count, &launch, &fill);
  start.setStatus(CL_COMPLETE);
  EXPECT_NE(code_of([&] { launch[0].wait(); }), CL_SUCCESS);
  EXPECT_EQ(code_of([&] { fill.wait(); }), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(capped.read(small), Words(item_count));
}

TEST_F(Events, AnOutOfOrderQueueOvertakesUpToABarrier) {
  bench.queue =
      cl::CommandQueue(bench.context, bench.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const cl::Buffer other = bench.buffer();
  advance(data, 1, {gate});
  advance(other, 2).wait();
  bench.queue.enqueueBarrierWithWaitList();
  const cl::Event last = advance(other, 3);
  EXPECT_GT(status_of(last), CL_RUNNING);
  gate.setStatus(CL_COMPLETE);
  last.wait();
  EXPECT_EQ(bench.read(data), advanced(1));
  EXPECT_EQ(bench.read(other), advanced(5, 2));
}

TEST_F(Events, AFailedUserEventFailsWhatWaitsForIt) {
  const cl::Event first = advance(data, 1, {gate}), second = advance(data, 2, {first});
  std::atomic<cl_int> told = CL_QUEUED;
  on_completion(second, [&](cl_int status) { told = status; });
  gate.setStatus(-1);
  EXPECT_EQ(code_of([&] { second.wait(); }), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status_of(first), 0);
  EXPECT_TRUE(eventually([&] { return told < 0; }));

  cl_uint word = 0;
  const std::vector<cl::Event> after{gate};
  EXPECT_EQ(code_of([&] { bench.queue.enqueueReadBuffer(data, CL_TRUE, 0, 4, &word, &after); }),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(bench.read(data), Words(item_count));
}

TEST_F(Events, CallbacksComeUnaskedAndMayEnqueue) {
  std::atomic<cl_uint> rounds = 0;
  const Callback again = [&](cl_int) {
    if (++rounds < 20)
      on_completion(advance(data, 1), again);
    else
      gate.setStatus(CL_COMPLETE);
  };
  on_completion(advance(data, 1), again);
  gate.wait();
  EXPECT_EQ(bench.read(data), advanced(20, 20));
}

TEST_F(Events, ACallbackMayBlockOnItsOwnQueue) {
  Words seen;
  on_completion(advance(data, 4), [&](cl_int) {
    bench.queue.finish();
    seen = bench.read(data);
    gate.setStatus(CL_COMPLETE);
  });
  gate.wait();
  EXPECT_EQ(seen, advanced(4));
}

TEST_F(Events, ADestructorCallbackWaitsForTheCommandsAndMayEnqueue) {
  const Words written = advanced(9);
  std::atomic<bool> destroyed = false;
  cl::Buffer passing = bench.buffer();
  on_destruction(passing, [&] {
    bench.queue.enqueueWriteBuffer(data, CL_FALSE, 0, byte_count, written.data());
    destroyed = true;
  });
  advance(passing, 1, {gate});
  passing = cl::Buffer();
  EXPECT_FALSE(destroyed);
  gate.setStatus(CL_COMPLETE);
  ASSERT_TRUE(eventually([&] { return destroyed.load(); }));
  EXPECT_EQ(bench.read(data), written);
}

TEST_F(Events, CommandsOutliveAllThatTheProgramReleases) {
  Words seen(item_count);
  const Report report = report_on([&] {
    std::optional<cl::UserEvent> start;
    {
      const Bench brief;
      const cl::Buffer buffer = brief.buffer();
      brief.launch(brief.build(advance_source), "advance", {start.emplace(brief.context)}, buffer,
                   6U);
      brief.queue.enqueueReadBuffer(buffer, CL_FALSE, 0, byte_count, seen.data());
    }
    start->setStatus(CL_COMPLETE);
  });
  EXPECT_EQ(seen, advanced(6));
  EXPECT_EQ(report.at("advance").split_launches, 1U);
}

TEST_F(Events, TimesAreInOrderAndASplitLaunchIsOneEvent) {
  const Report report = report_on([] {
    const Bench timed(CL_QUEUE_PROFILING_ENABLE);
    const cl::Buffer buffer = timed.buffer();
    cl::UserEvent start(timed.context);
    std::vector<cl::Event> events{
        timed.launch(timed.build(advance_source), "advance", {start}, buffer, 1U)};
    EXPECT_EQ(code_of([&] { events[0].getProfilingInfo<CL_PROFILING_COMMAND_END>(); }),
              CL_PROFILING_INFO_NOT_AVAILABLE);
    timed.queue.enqueueCopyBuffer(buffer, timed.buffer(), 0, 0, 64, nullptr,
                                  &events.emplace_back());
    timed.queue.enqueueMarkerWithWaitList(nullptr, &events.emplace_back());
    start.setStatus(CL_COMPLETE);
    timed.queue.finish();

    EXPECT_EQ(events[0].getInfo<CL_EVENT_COMMAND_TYPE>(), CL_COMMAND_NDRANGE_KERNEL);
    cl_ulong last_end = 0;
    for (const cl::Event &event : events) {
      const cl_ulong submitted = event.getProfilingInfo<CL_PROFILING_COMMAND_SUBMIT>();
      const cl_ulong started = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
      EXPECT_LE(event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>(), submitted);
      EXPECT_LE(std::max(submitted, last_end), started);
      last_end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
      EXPECT_LT(started, last_end);
    }
  });
  EXPECT_EQ(report.at("advance").split_launches, 1U);
}

TEST_F(Events, AMarkerStartsAfterWorkInAnotherQueueThatItWaitsFor) {
  cl::Kernel kernel(program, "advance");
  kernel.setArg(0, data);
  kernel.setArg(1, 1U);
  const cl::CommandQueue other(bench.context, bench.device, CL_QUEUE_PROFILING_ENABLE);
  for (int round = 0; round < 20; round++) {
    // One group runs on one device, and is left in flight there.
    std::vector<cl::Event> launch(1);
    bench.queue.enqueueNDRangeKernel(kernel, {}, group_size, group_size, nullptr, launch.data());
    cl::Event marker;
    other.enqueueMarkerWithWaitList(&launch, &marker);
    marker.wait();
    ASSERT_EQ(status_of(launch[0]), CL_COMPLETE);
    EXPECT_GE(marker.getProfilingInfo<CL_PROFILING_COMMAND_START>(),
              launch[0].getProfilingInfo<CL_PROFILING_COMMAND_END>());
  }
}

TEST_F(Events, AFlushedLaunchCompletesThoughNobodyWaits) {
  cl::Kernel kernel(program, "advance");
  kernel.setArg(0, data);
  kernel.setArg(1, 1U);
  // The first launch may be held back by the build.
  for (int round = 0; round < 3; round++) {
    cl::Event launch;
    bench.queue.enqueueNDRangeKernel(kernel, {}, group_size, group_size, nullptr, &launch);
    bench.queue.flush();
    ASSERT_TRUE(eventually([&] { return status_of(launch) == CL_COMPLETE; }));
  }
}

TEST_F(Events, ThreadsShareAContextAProgramAndAQueue) {
  constexpr cl_uint rounds = 50, thread_count = 4;
  std::atomic<cl_uint> callbacks = 0;
  const auto work = [&](cl_uint step) {
    Bench own = bench;
    own.queue = cl::CommandQueue(bench.context, bench.device);
    const cl::Buffer buffer = own.buffer();
    for (cl_uint round = 1; round <= rounds; round++) {
      const cl::Event shared = advance(data, 1);
      on_completion(shared, [&](cl_int) { ++callbacks; });
      own.launch(program, "advance", {shared}, buffer, step);
      if (round % 10 != 0) continue;
      EXPECT_EQ(own.read(buffer), advanced(round * step, round));
    }
  };
  std::vector<std::jthread> threads(thread_count);
  for (cl_uint i = 0; i < thread_count; i++) threads[i] = std::jthread(work, i);
  threads.clear();
  EXPECT_EQ(bench.read(data), advanced(rounds * thread_count, rounds * thread_count));
  EXPECT_TRUE(eventually([&] { return callbacks == rounds * thread_count; }));
}

TEST_F(Events, UnmappingAfterAFailedMapLosesNothing) {
  advance(data, 3);
  const std::vector<cl::Event> after{gate};
  void *mapped = bench.queue.enqueueMapBuffer(data, CL_FALSE, CL_MAP_WRITE, 0, byte_count, &after);
  gate.setStatus(CL_INVALID_VALUE);
  bench.queue.enqueueUnmapMemObject(data, mapped);
  EXPECT_EQ(bench.read(data), advanced(3));
}

} // namespace
} // namespace clcl::test
