// What the tests of the compound device share.
#pragma once

#include "support/plain_opencl.hpp"
#include "support/scratch.hpp"

#include <dlfcn.h>
#include <filesystem>
#include <gmock/gmock.h>
#include <map>
#include <optional>

namespace clcl::test {

using Words = std::vector<cl_uint>;

/// PoCL compiles anew for each local size, so most launches have this shape.
constexpr std::size_t item_count = 1024;
constexpr std::size_t group_size = 16;
constexpr std::size_t byte_count = item_count * sizeof(cl_uint);

/// Has the kernel `advance(data, step)`, which adds `step` and the index to each word.
extern const std::string advance_source;
/// What `advance` makes of zeros, launched `times` times with steps that add up to `total`.
Words advanced(cl_uint total, cl_uint times = 1);

/// The tests are compiled for OpenCL 1.2, whose headers hide the later calls.
template <class Function> Function *loader_function(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

/// The only device that the loader shows.
cl::Device compound_device();
/// The devices that `clcl run` hides, straight from their drivers.
std::vector<cl::Device> real_devices();

struct KernelReport {
  std::uint64_t launches = 0, split_launches = 0, verified_launches = 0, mismatches = 0;
  std::uint64_t fused_launches = 0, job_launches = 0, bytes_moved = 0;
  std::vector<std::uint64_t> groups;
  std::vector<std::string> merges;
  std::string reason;
  std::uint64_t specialized_launches = 0;
  std::string variant;
};
using Report = std::map<std::string, KernelReport>;
Report read_report(const std::filesystem::path &file);

/// The report on the contexts that `body` creates. It must release all that it creates: clcl writes
/// the report when the last context has gone, so this also fails on a leak.
Report report_on(const std::function<void()> &body);

/// Has `auto` find splits worth it on posing GPUs, however fast or busy the machine is.
struct SlowGpus {
  /// A kernel's largest launch takes this long.
  explicit SlowGpus(const char *microseconds) : time("POSING_WHOLE_US", microseconds) {}

  ScopedVariable time;
  ScratchFolder without_timings;
  ScopedVariable cache{"CLCL_CACHE_DIR", without_timings.path()};
  ScopedVariable units{"POSING_UNITS", "1"};   ///< Two work-groups are then worth two GPUs.
  ScopedVariable staging{"CLCL_STAGING", "1"}; ///< As on a host with many cores.
};

/// A context and a queue, with the calls that most tests need.
struct Bench {
  explicit Bench(cl_command_queue_properties properties = 0,
                 const cl::Device &target = compound_device());

  /// Throws with the log if the build fails.
  cl::Program build(const std::string &source, const char *options = nullptr) const;
  cl::Buffer buffer(Words contents = Words(item_count)) const;
  Words read(const cl::Buffer &buffer) const;

  template <class... Arguments>
  cl::Event launch(const cl::Program &program, const char *name,
                   const std::vector<cl::Event> &after, const Arguments &...arguments) const {
    cl::Kernel kernel(program, name);
    cl_uint index = 0;
    (kernel.setArg(index++, arguments), ...);
    cl::Event event;
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, item_count, group_size, &after, &event);
    return event;
  }

  cl::Device device;
  cl::Context context;
  cl::CommandQueue queue;
};

/// The code of the `cl::Error` that `call` throws.
cl_int code_of(const std::function<void()> &call);

/// Waits for something that another thread does, and returns whether it happened.
bool eventually(const std::function<bool()> &condition);

/// For shared virtual memory, sub-groups and SPIR-V: `+` or `-` for each sign that the device has
/// it.
std::string later_features(const cl::Device &device);

void register_cases(const std::filesystem::path &folder);

/// Plays one of the small programs that the tests of the command line start.
int run_client(const std::string &name);

} // namespace clcl::test
