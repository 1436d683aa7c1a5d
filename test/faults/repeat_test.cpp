// A kernel that is launched again and again with the same buffers, which takes clcl's shortest
// path.
#include "support/plain_opencl.hpp"

#include "support/drivers.hpp"

#include <atomic>
#include <gmock/gmock.h>
#include <thread>

namespace clcl::test {
namespace {

class Repeats : public testing::Test, protected PlainProgram {
protected:
  static constexpr std::size_t count = 64, bytes = count * sizeof(cl_int);
  static constexpr int launches = 24;

  Repeats()
      : PlainProgram(cl::Device(load_compound_device()), R"(
          kernel void add(global int *sum, global const int *step) {
            sum[get_global_id(0)] += step != 0 ? step[get_global_id(0)] : 0;
          })",
                     "") {
    add.setArg(0, sum), add.setArg(1, step);
  }

  cl::Buffer filled(cl_int value) const {
    return {context, CL_MEM_COPY_HOST_PTR, bytes, std::vector(count, value).data()};
  }
  /// Returns the event of the last launch.
  cl::Event repeat(const cl::CommandQueue &on, const std::vector<cl::Event> &after = {}) const {
    cl::Event last;
    for (int i = 0; i < launches; ++i)
      on.enqueueNDRangeKernel(add, {}, count, count, &after, i + 1 == launches ? &last : nullptr);
    return last;
  }
  /// Returns the buffer's last element, and sets all to `value` if that is given.
  cl_int through_map(const cl::Buffer &buffer, std::optional<cl_int> value = {}) const {
    const auto data = static_cast<cl_int *>(queue.enqueueMapBuffer(
        buffer, CL_TRUE, CL_MAP_READ | (value ? CL_MAP_WRITE : 0), 0, bytes));
    const cl_int last = data[count - 1];
    if (value) std::fill_n(data, count, *value);
    queue.enqueueUnmapMemObject(buffer, data);
    return last;
  }

  cl::Kernel add{program, "add"};
  cl::Buffer sum = filled(0), step = filled(1);
};

TEST_F(Repeats, SeeWhatTheHostDoesBetweenThem) {
  repeat(queue);
  EXPECT_EQ(through_map(sum), launches);
  repeat(queue);
  EXPECT_EQ(through_map(sum, 1000), 2 * launches);
  repeat(queue);
  through_map(step, 3);
  repeat(queue);
  EXPECT_EQ(through_map(sum), 1000 + 4 * launches);
}

TEST_F(Repeats, KeepTheirOrderAcrossQueues) {
  const cl::CommandQueue other(context, queue.getInfo<CL_QUEUE_DEVICE>());
  const cl::Buffer copy = filled(0);
  for (int round = 1; round <= 8; ++round) {
    std::vector done{repeat(other, {repeat(queue)})};
    cl::Event copied;
    queue.enqueueCopyBuffer(sum, copy, 0, 0, bytes, &done, &copied);
    done = {repeat(other, {copied})};
    queue.enqueueBarrierWithWaitList(&done);
    ASSERT_EQ(through_map(copy), (3 * round - 1) * launches);
  }
}

TEST_F(Repeats, TakeNewArguments) {
  repeat(queue);
  const cl::Buffer larger = filled(10);
  add.setArg(1, larger);
  repeat(queue);
  add.setArg(1, cl::Buffer());
  repeat(queue);
  add.setArg(1, step);
  repeat(queue);
  EXPECT_EQ(through_map(sum), 12 * launches);
}

TEST_F(Repeats, DoNotKeepAReleasedBufferAlive) {
  std::atomic<int> destroyed = 0;
  for (int round = 1; round <= 3; ++round) {
    cl::Buffer brief = filled(1);
    brief.setDestructorCallback([](cl_mem, void *all) { ++*static_cast<std::atomic<int> *>(all); },
                                &destroyed);
    add.setArg(1, brief);
    repeat(queue).wait();
    brief = {};
    ASSERT_EQ(destroyed, round);
  }
  EXPECT_EQ(through_map(sum), 3 * launches);
}

TEST_F(Repeats, GoOnWhileAnotherThreadReleasesWhatItsKernelKeeps) {
  constexpr int rounds = 20;
  std::jthread releaser([&] {
    const cl::CommandQueue own(context, queue.getInfo<CL_QUEUE_DEVICE>());
    cl::Kernel twin(program, "add");
    twin.setArg(1, cl::Buffer());
    for (int round = 0; round < rounds; ++round) {
      const cl::Buffer brief = filled(0);
      twin.setArg(0, brief);
      for (int i = 0; i < 3; ++i) own.enqueueNDRangeKernel(twin, {}, count, count);
    }
    own.finish();
  });
  for (int round = 0; round < rounds; ++round) repeat(queue);
  EXPECT_EQ(through_map(sum), rounds * launches);
}

} // namespace
} // namespace clcl::test
