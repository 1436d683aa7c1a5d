// Programs that iterate, on several GPUs with memories of their own.
#include "support/plain_opencl.hpp"

#include "override.hpp"
#include "support/scratch.hpp"

#include <atomic>
#include <clcl/clcl.hpp>
#include <csignal>
#include <gmock/gmock.h>
#include <map>
#include <mutex>
#include <numeric>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>

namespace clcl::test {
namespace {

constexpr std::size_t field_side = 288, field_cells = field_side * field_side;
constexpr std::size_t field_bytes = field_cells * sizeof(cl_uint);
using Field = std::vector<cl_uint>;

const std::string loop_kernels = R"(
#define N 288
#define AT(field, dx, dy) field[(get_global_id(1) + (dy)) * N + get_global_id(0) + (dx)]
kernel void relax(global uint *out, global const uint *in, uint step) {
  const size_t y = get_global_id(1);
  AT(out, 0, 0) = 3 * AT(in, 0, 0) + step + (y > 0 ? AT(in, 0, -1) : 1) + (y < N - 1 ? AT(in, 0, 1) : 2);
}
kernel void pull(global uint *own, global const uint *other, uint step) {
  AT(own, 0, 0) += step + (get_global_id(1) < N - 1 ? 5 * AT(other, 0, 1) : 0);
}
kernel void turn(global uint *out, global const uint *in, uint step) {
  AT(out, 0, 0) = in[get_global_id(0) * N + get_global_id(1)] + step;
}
kernel void pick(global uint *out, global const uint *in, uint step) {
  AT(out, 0, 0) = in[(AT(in, 0, 0) + step) % (N * N)] + get_global_id(0);
})";

Field stepped(const std::string &kernel, Field out, const Field &in, cl_uint step) {
  for (std::size_t i = 0; i < field_cells; ++i) {
    const std::size_t x = i % field_side, y = i / field_side;
    const bool last = y + 1 == field_side;
    if (kernel == "relax")
      out[i] =
          3 * in[i] + step + (y > 0 ? in[i - field_side] : 1) + (last ? 2 : in[i + field_side]);
    else if (kernel == "pull")
      out[i] += step + (last ? 0 : 5 * in[i + field_side]);
    else if (kernel == "turn")
      out[i] = in[x * field_side + y] + step;
    else
      out[i] = in[(in[i] + step) % field_cells] + x;
  }
  return out;
}

/// A program of the compound device with two fields, which the host computes too.
class Fields : PlainProgram {
public:
  Fields() : PlainProgram(cl::Device(load_compound_device()), loop_kernels, "") {
    for (std::size_t f = 0; f < 2; ++f) {
      std::iota(expected_[f].begin(), expected_[f].end(), 7 * f);
      buffers_[f] = {context, CL_MEM_COPY_HOST_PTR, field_bytes, expected_[f].data()};
    }
  }

  /// Writes one field from the other.
  void launch(const std::string &name, std::size_t out) {
    cl::Kernel kernel(program, name.c_str());
    kernel.setArg(0, buffers_[out]), kernel.setArg(1, buffers_[1 - out]), kernel.setArg(2, ++step_);
    queue.enqueueNDRangeKernel(kernel, {}, {field_side, field_side}, {32, 4});
    expected_[out] = stepped(name, expected_[out], expected_[1 - out], step_);
  }
  void copy_to(std::size_t out) {
    queue.enqueueCopyBuffer(buffers_[1 - out], buffers_[out], 0, 0, field_bytes);
    expected_[out] = expected_[1 - out];
  }
  /// With `anew`, of a buffer that takes the place of the old one.
  void fill(std::size_t out, bool anew) {
    if (anew) buffers_[out] = {context, CL_MEM_READ_WRITE, field_bytes};
    queue.enqueueFillBuffer(buffers_[out], ++step_, 0, field_bytes);
    std::ranges::fill(expected_[out], step_);
  }
  void check(std::size_t field, std::size_t first = 0) {
    Field found(field_cells - first);
    queue.enqueueReadBuffer(buffers_[field], CL_TRUE, first * sizeof(cl_uint),
                            found.size() * sizeof(cl_uint), found.data());
    ASSERT_TRUE(std::equal(found.begin(), found.end(), expected_[field].begin() + first))
        << "after step " << step_;
  }
  void finish() { queue.finish(); }

private:
  std::array<Field, 2> expected_{Field(field_cells), Field(field_cells)};
  std::array<cl::Buffer, 2> buffers_;
  cl_uint step_ = 0;
};

using Period = std::pair<const char *, void (*)(Fields &)>;
const Period periods[] = {
    {"Stencil", [](Fields &f) { f.launch("relax", 1), f.launch("relax", 0); }},
    {"FieldsInPlace", [](Fields &f) { f.launch("pull", 1), f.launch("pull", 0); }},
    {"RowsAndColumns", [](Fields &f) { f.launch("turn", 1), f.launch("relax", 0); }},
    {"AllNeedAll", [](Fields &f) { f.launch("pick", 1), f.launch("relax", 0); }},
    {"CopyAndRead",
     [](Fields &f) { f.launch("relax", 1), f.copy_to(0), f.check(0, field_cells - 8); }},
    {"Fill", [](Fields &f) { f.fill(1, false), f.launch("pull", 1), f.launch("relax", 0); }},
    {"Temporary", [](Fields &f) { f.fill(1, true), f.launch("pull", 1), f.launch("relax", 0); }},
};

class Loops : public testing::TestWithParam<Period> {
protected:
  ScratchFolder folder;
  ScopedVariable cache{"CLCL_CACHE_DIR", folder.path() / "cache"};
  std::atomic<int> pieces = 0;
  const Override<&cl_icd_dispatch::clEnqueueNDRangeKernel> launches{
      devices("gpu").at(0).id, [this](auto real, auto queue, auto kernel, auto dimensions,
                                      auto offset, auto global, auto... rest) {
        pieces += global[0] * global[1] < field_cells ? 1 : 0;
        return real(queue, kernel, dimensions, offset, global, rest...);
      }};
};

// A launch is too short to be split by itself, so only the layout of a loop can do that.
TEST_P(Loops, AreLaidOutOnSeveralGpusAndComputeTheSame) {
  Fields fields;
  for (int round = 0; round < 200 && pieces == 0 && !HasFailure(); ++round) {
    for (int i = 0; i < 8; ++i) GetParam().second(fields);
    fields.finish();
  }
  EXPECT_GT(pieces, 0);
  fields.check(0), fields.check(1);
}

TEST_P(Loops, ComputeTheSameWhenEveryLaunchIsSplit) {
  const ScopedVariable schedule("CLCL_SCHEDULE", "static");
  Fields fields;
  for (int i = 0; i < 4; ++i) GetParam().second(fields);
  fields.check(0), fields.check(1);
  EXPECT_GT(pieces, 0);
}

INSTANTIATE_TEST_SUITE_P(, Loops, testing::ValuesIn(periods),
                         [](const auto &period) { return period.param.first; });

TEST(Halos, MoveThroughPinnedMemoryWhileTheInnerRowsRun) {
  const ScopedVariable schedule("CLCL_SCHEDULE", "static");
  cl_device_id gpu = devices("gpu").at(0).id;
  std::mutex mutex;
  std::string calls;
  const auto note = [&](const std::string &call) {
    const std::lock_guard lock(mutex);
    calls += call;
  };
  const Override<&cl_icd_dispatch::clEnqueueNDRangeKernel> launches(
      gpu, [&](auto real, auto queue, auto kernel, auto dimensions, auto offset, auto global,
               auto... rest) {
        note(global[1] == 4 ? "edge " : "inner ");
        return real(queue, kernel, dimensions, offset, global, rest...);
      });
  const Override<&cl_icd_dispatch::clEnqueueWriteBuffer> writes(
      gpu, [&](auto real, auto queue, auto buffer, cl_bool blocking, auto offset, std::size_t size,
               auto... rest) {
        note(size == field_side * sizeof(cl_uint) && !blocking ? "row " : "other ");
        return real(queue, buffer, blocking, offset, size, rest...);
      });
  Fields fields;
  fields.launch("relax", 1), fields.finish();
  calls.clear();
  fields.launch("relax", 0), fields.finish();
  EXPECT_EQ(calls, "inner inner inner row row row row edge edge edge edge ");
  fields.check(0);
}

/// The device that a new context runs a launch on that cannot split.
std::size_t first_gpu(const Context &context) {
  const Buffer data(context, std::vector<cl_int>(1));
  Kernel(Program::from_source(context, "kernel void set(global int *x) { *x = 1; }"),
         "set")({{1}, {1}}, data);
  context.finish();
  const auto groups = context.report().kernels.at(0).groups;
  return std::ranges::max_element(groups) - groups.begin();
}

TEST(Slots, AProgramStartsOnAnEqualGpuWithAFasterLinkAndTheNextRemembers) {
  const ScratchFolder folder;
  const ScopedVariable cache("CLCL_CACHE_DIR", folder.path());
  cl_device_id slow = devices("gpu").at(0).id;
  std::atomic<int> timed = 0;
  std::mutex mutex;
  std::map<cl_command_queue, cl_device_id> owners;
  const Override<&cl_icd_dispatch::clCreateCommandQueue> queues(
      slow, [&](auto real, auto context, auto device, auto... rest) {
        cl_command_queue queue = real(context, device, rest...);
        const std::scoped_lock lock(mutex);
        owners[queue] = device;
        return queue;
      });
  const auto delay = [&](auto real, cl_command_queue queue, auto buffer, auto blocking, auto offset,
                         std::size_t size, auto... rest) {
    if (const std::scoped_lock lock(mutex); owners.at(queue) == slow && size >= 1 << 20)
      ++timed, std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return real(queue, buffer, blocking, offset, size, rest...);
  };
  const Override<&cl_icd_dispatch::clEnqueueWriteBuffer> writes(slow, delay);
  const Override<&cl_icd_dispatch::clEnqueueReadBuffer> reads(slow, delay);
  const std::size_t chosen = first_gpu(Context());
  EXPECT_NE(chosen, 0);
  EXPECT_GT(timed.exchange(0), 0);
  EXPECT_EQ(first_gpu(Context()), chosen);
  EXPECT_EQ(timed, 0);
}

/// Another process, which has run a launch that cannot split, and stays until it is killed.
class Neighbour {
public:
  Neighbour() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    process_ = fork();
    if (process_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (process_ == 0) run(ends[1]);
    close(ends[1]);
    EXPECT_EQ(read(ends[0], &gpu, 1), 1);
    close(ends[0]);
  }
  ~Neighbour() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  char gpu = -1;

private:
  // NOLINTNEXTLINE(bugprone-exception-escape): an exception must end the child process.
  [[noreturn]] static void run(int pipe) noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const Context context;
    const auto gpu = char(first_gpu(context));
    std::ignore = write(pipe, &gpu, 1);
    for (;;) pause();
  }

  pid_t process_;
};

// It forks, so it needs a process that has loaded no driver.
TEST(Neighbours, TakeAGpuEachAndOneThatIsKilledFreesIts) {
  const ScopedVariable share("CLCL_SHARE", "1");
  const Neighbour first;
  std::optional<Neighbour> second(std::in_place);
  const Neighbour third;
  EXPECT_THAT((std::array{first.gpu, second->gpu, third.gpu}),
              testing::UnorderedElementsAre(0, 1, 2));
  const char freed = second->gpu;
  second.reset();
  EXPECT_EQ(Neighbour().gpu, freed);
  const ScopedVariable alone("CLCL_SHARE", "0");
  EXPECT_EQ(Neighbour().gpu, first.gpu);
}

} // namespace
} // namespace clcl::test
