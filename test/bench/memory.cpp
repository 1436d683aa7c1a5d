// What a split launch costs in memory and in planning, at a usual size and at ten times that, when
// every device has copies of its own.
#include "by_hand.hpp"
#include "compound.hpp"
#include "workload.hpp"

#include <algorithm>
#include <fstream>
#include <malloc.h>
#include <numeric>
#include <unistd.h>
#include <utility>

namespace clcl::bench {
namespace {

constexpr std::size_t usual_words = 4 << 20, memory_group = 64;
constexpr const char *memory_source = R"(
  kernel void invert(global const uint *in, global uint *out) {
    out[get_global_id(0)] = ~in[get_global_id(0)];
  }
  kernel void clear(global uint *data) { data[get_global_id(0)] = 0; }
  kernel void mark(global uint *data, uint stride, uint shift) {
    data[get_global_id(0) * stride + shift] = 1;
  })";

double resident_bytes() {
  double all = 0, resident = 0;
  if (!(std::ifstream("/proc/self/statm") >> all >> resident))
    throw Skipped("/proc/self/statm cannot be read");
  return resident * sysconf(_SC_PAGESIZE);
}

/// How far resident memory rose during `work`. It is sampled, since not every kernel lets a process
/// reset its high-water mark.
double peak_growth(const std::function<void()> &work) {
  malloc_trim(0);
  const double before = resident_bytes();
  double peak = before;
  {
    const std::jthread sampler([&](const std::stop_token &stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(500)))
        peak = std::max(peak, resident_bytes());
    });
    work();
  }
  return peak - before;
}

/// Inverts `in` into `out` through new buffers.
void invert_words(const test::PlainProgram &plain, const std::vector<cl_uint> &in,
                  std::vector<cl_uint> &out) {
  const std::size_t bytes = in.size() * sizeof(cl_uint);
  const cl::Buffer from(plain.context, CL_MEM_READ_ONLY, bytes);
  const cl::Buffer to(plain.context, CL_MEM_WRITE_ONLY, bytes);
  cl::Kernel kernel(plain.program, "invert");
  kernel.setArg(0, from);
  kernel.setArg(1, to);
  plain.queue.enqueueWriteBuffer(from, CL_TRUE, 0, bytes, in.data());
  plain.queue.enqueueNDRangeKernel(kernel, cl::NullRange, in.size(), memory_group);
  plain.queue.enqueueReadBuffer(to, CL_TRUE, 0, bytes, out.data());
}

void hold_growth(const Referee &referee, const test::PlainProgram &plain,
                 const test::PlainProgram &compound, std::size_t words) {
  std::vector<cl_uint> in(words), out(words);
  std::iota(in.begin(), in.end(), 0);
  const double buffers = 2 * words * sizeof(cl_uint);
  const std::vector<Device> members = devices();
  const auto contender = [&](const std::string &method, const std::string &names,
                             const test::PlainProgram &program, std::size_t allowed_copies) {
    // The first run compiles, which takes memory too. Later ones may find memory kept from it, so
    // it is made on a range that is too small to matter.
    std::vector<cl_uint> few(1 << 18);
    invert_words(program, few, few);
    const auto peak = std::make_shared<double>();
    return Contender{method, names,
                     [&, peak] {
                       *peak =
                           std::max(*peak, peak_growth([&] { invert_words(program, in, out); }));
                     },
                     [=](const Outcome &) {
                       std::string note = "peak growth " + fixed(*peak / 0x1p20, 0) + " MiB";
                       if (allowed_copies == 0) return note;
                       return note + ", " + fixed(*peak / buffers / allowed_copies, 2) +
                              "x the members' copies in host memory plus one host copy";
                     }};
  };
  const std::string size = fixed(buffers / 0x1p20, 0) + " MiB";
  referee.hold({.description = "resident memory with " + size + " in two new buffers",
                .contenders = {contender("plain OpenCL", members[0].name, plain, 0),
                               contender("clcl, unmodified program", describe(members), compound,
                                         std::ranges::count_if(members, is_cpu) + 1)},
                .check =
                    [&] {
                      const bool right = std::ranges::equal(in, out, {}, std::bit_not());
                      std::ranges::fill(out, 0);
                      return right;
                    },
                .warm_ups = 0,
                .seconds = 0,
                .parameter = size});
}

/// Launches that touch the same few words whatever the buffer's size, all over it and at a new
/// place each time, so that their time is that of planning and handing over.
void hold_planning(const Referee &referee, const test::PlainProgram &compound) {
  static constexpr cl_uint launches = 20, items = 1024;
  cl_uint shift = 0;
  std::vector<cl_uint> host;
  const auto contender = [&](std::size_t words) {
    const cl::CommandQueue &queue = compound.queue;
    const std::size_t bytes = words * sizeof(cl_uint);
    const cl::Buffer data(compound.context, CL_MEM_READ_WRITE, bytes);
    cl::Kernel clear(compound.program, "clear"), mark(compound.program, "mark");
    clear.setArg(0, data);
    mark.setArg(0, data);
    mark.setArg(1, cl_uint(words / items));
    return Contender{.method = "clcl, " + fixed(bytes / 0x1p20, 0) + " MiB",
                     .devices = describe(devices()),
                     .run =
                         [=, &shift]() mutable {
                           for (cl_uint i = 0; i < launches; i++) {
                             mark.setArg(2, shift++);
                             queue.enqueueNDRangeKernel(mark, cl::NullRange, items, memory_group);
                             queue.finish();
                           }
                         },
                     .prepare =
                         [=] {
                           queue.enqueueNDRangeKernel(clear, cl::NullRange, words, memory_group);
                           queue.finish();
                         },
                     .collect =
                         [=, &host] {
                           host.resize(words);
                           queue.enqueueReadBuffer(data, CL_TRUE, 0, bytes, host.data());
                         }};
  };
  const auto check = [&] {
    for (std::size_t item = 0; item < items; item++)
      for (cl_uint at = shift - launches; at < shift; at++)
        if (std::exchange(host[item * (host.size() / items) + at], 0) != 1) return false;
    return std::ranges::all_of(host, std::logical_not());
  };
  referee.hold({.description = "planning, running and finishing a split launch of 1024 work-items",
                .contenders = {contender(usual_words), contender(10 * usual_words)},
                .check = check,
                .seconds = 1,
                .operations = launches,
                .parameter = "planning"});
}

void measure_memory(const Referee &referee) {
  const std::vector<Device> members = hardware();
  if (members.size() < devices().size()) throw Skipped("a simulator's share would take minutes");
  if (members.size() < 2) throw Skipped("a split needs two devices");
  const test::PlainProgram plain(plain_handle(members[0]), memory_source, distinct_option());
  const test::PlainProgram compound =
      on_compound_device(memory_source, {{"CLCL_IN_PLACE", "0"}, {"CLCL_SCHEDULE", "static"}});
  for (const std::size_t words : {usual_words, 10 * usual_words})
    hold_growth(referee, plain, compound, words);
  hold_planning(referee, compound);
}

const Registration memory("memory", measure_memory);

} // namespace
} // namespace clcl::bench
