// Signals, forks, and a system that has no thread to spare.
#include "support/plain_opencl.hpp"

#include "override.hpp"
#include "support/scratch.hpp"

#include <clcl/clcl.hpp>
#include <csignal>
#include <gmock/gmock.h>
#include <latch>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace clcl::test {
namespace {

constexpr std::size_t counters = 1024, counters_in_group = 4;
constexpr unsigned seconds_until_a_hang = 120;
const std::string counting = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }";

class Lifecycle : public testing::Test {
protected:
  Lifecycle() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Has the next fill, which holds the engine's and the queue's locks, get a signal that exits.
  static void interrupt_the_next_fill() {
    std::signal(SIGINT, [](int) { alarm(seconds_until_a_hang), std::exit(7); });
    new Override<&cl_icd_dispatch::clEnqueueFillBuffer>(
        devices().at(0).id, [](auto...) -> cl_int { return std::raise(SIGINT); });
  }

  const ScopedVariable schedule{"CLCL_SCHEDULE", "static"};
};

TEST_F(Lifecycle, AHandlerMayExitInTheMiddleOfAnOpenClCall) {
  const ScopedVariable summary("CLCL_SUMMARY", "1");
  const auto attempt = [] {
    // Static, so that the exit releases them.
    static const PlainProgram plain(cl::Device(load_compound_device()), counting, "");
    static const cl::Buffer data(plain.context, CL_MEM_READ_WRITE, counters * sizeof(int));
    cl::Kernel add(plain.program, "add");
    add.setArg(0, data);
    plain.queue.enqueueNDRangeKernel(add, {}, counters_in_group, counters_in_group);
    interrupt_the_next_fill();
    plain.queue.enqueueFillBuffer(data, 1, 0, counters * sizeof(int));
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(7), "add");
}

TEST_F(Lifecycle, AHandlerMayExitInTheMiddleOfALibraryCall) {
  const auto attempt = [] {
    static const Context context;
    static std::vector<int> array(counters);
    static const Buffer data = Buffer::wrap(context, array.data(), counters * sizeof(int));
    Kernel(Program::from_source(context, counting), "add")
        .on(0)({{counters}, {counters_in_group}}, data);
    interrupt_the_next_fill();
    data.fill(array.data(), sizeof(int));
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(7), "^$");
}

TEST_F(Lifecycle, SignalsAreLeftToTheProgramsThreads) {
  std::mutex mutex;
  std::vector<sigset_t> masks;
  const Override<&cl_icd_dispatch::clEnqueueNDRangeKernel> launches(
      devices().at(0).id, [&, own = std::this_thread::get_id()](auto enqueue, auto... rest) {
        if (const std::lock_guard lock(mutex); std::this_thread::get_id() != own)
          pthread_sigmask(SIG_BLOCK, nullptr, &masks.emplace_back());
        return enqueue(rest...);
      });
  const Context context;
  Kernel(Program::from_source(context, counting),
         "add")({{counters}, {counters_in_group}}, Buffer(context, std::vector<int>(counters)));
  ASSERT_FALSE(masks.empty());
  for (const int signal : {SIGINT, SIGTERM, SIGALRM, SIGCHLD})
    EXPECT_EQ(sigismember(masks.data(), signal), 1) << signal;
  EXPECT_EQ(sigismember(masks.data(), SIGFPE), 0);
  pthread_sigmask(SIG_BLOCK, nullptr, masks.data());
  EXPECT_EQ(sigismember(masks.data(), SIGINT), 0);
}

TEST_F(Lifecycle, AForkedChildIsToldThatItsParentsContextsAreNotItsOwn) {
  std::optional<PlainProgram> plain(std::in_place, cl::Device(load_compound_device()), counting,
                                    "");
  const Context context;
  const Buffer data(context, std::vector<int>(counters));
  const Kernel add(Program::from_source(context, counting), "add");
  add({{counters}, {counters_in_group}}, data);

  const pid_t child = fork();
  if (child == 0) {
    alarm(seconds_until_a_hang);
    const auto told = testing::ThrowsMessage<Error>(testing::HasSubstr("forked child"));
    EXPECT_THROW(built(plain->context, counting), cl::Error);
    EXPECT_THAT([&] { add({{counters}, {counters_in_group}}, data); }, told);
    EXPECT_THAT([&] { Program::from_source(context, counting); }, told);
    plain.reset();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Lifecycle, ADeviceThatGetsNoThreadSitsOut) {
  const auto attempt = [] {
    const PlainProgram plain(cl::Device(load_compound_device()), counting, "");
    std::vector<int> values(counters);
    const cl::Buffer data(plain.queue, values.begin(), values.end(), false);
    cl::Kernel add(plain.program, "add");
    add.setArg(0, data);
    const auto launch = [&] {
      plain.queue.enqueueNDRangeKernel(add, {}, counters, counters_in_group);
      plain.queue.finish();
    };
    launch();
    pthread_attr_t impossible;
    pthread_attr_t usual;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t(1) << 60);
    pthread_setattr_default_np(&impossible);
    // Each of these callbacks keeps one of the threads that there already are.
    static std::latch launched(1);
    for (int i = 0; i < 32; ++i) {
      cl::Event marker;
      cl::CommandQueue(plain.context).enqueueMarkerWithWaitList(nullptr, &marker);
      marker.setCallback(CL_COMPLETE, [](cl_event, cl_int, void *) { launched.wait(); });
    }
    launch();
    launched.count_down();
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&usual);
    cl::copy(plain.queue, data, values.begin(), values.end());
    std::exit(values == std::vector(counters, 2) ? 7 : 1);
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(7), "goes on without a device");
}

} // namespace
} // namespace clcl::test
