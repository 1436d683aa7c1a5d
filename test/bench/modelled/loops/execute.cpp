// Runs a loop as a program that knows one device would: one context and one in-order queue.
#include "loop.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <source_location>
#include <stdexcept>

namespace clcl::modelled {
namespace {

void check(cl_int status, std::source_location where = std::source_location::current()) {
  if (status != CL_SUCCESS)
    throw std::runtime_error("OpenCL error " + std::to_string(status) + " in " +
                             where.function_name());
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls a `clCreate*` function, and owns its result.
template <class Handle, class Function, class... Arguments>
Owned<Handle> create(Function function, cl_int (*release)(Handle), Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> object(function(arguments..., &status), release);
  check(status);
  return object;
}

cl_device_id first_device() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  return device;
}

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Execution {
public:
  /// Builds the kernels, but creates no buffer yet.
  explicit Execution(const Loop &loop)
      : loop_(loop), device_(first_device()),
        context_(create(clCreateContext, clReleaseContext, nullptr, 1, &device_, nullptr, nullptr)),
        queue_(create(clCreateCommandQueue, clReleaseCommandQueue, context_.get(), device_, 0)) {
    const std::string source = program_source(loop);
    const char *text = source.c_str();
    const auto program =
        create(clCreateProgramWithSource, clReleaseProgram, context_.get(), 1, &text, nullptr);
    check(clBuildProgram(program.get(), 1, &device_, "", nullptr, nullptr));
    for (const Action &action : loop.step)
      if (const auto *launch = std::get_if<Launch>(&action))
        kernels_.emplace(launch, create(clCreateKernel, clReleaseKernel, program.get(),
                                        timed_name(*launch).c_str()));
    for (const BufferPlan &plan : loop.buffers) {
      buffers_.emplace_back(nullptr, clReleaseMemObject);
      host_.resize(std::max(host_.size(), plan.bytes));
    }
  }

  void upload() {
    for (const Slot slot : lasting_slots()) {
      allocate(slot);
      perform(Transfer{slot, loop_.bytes(slot), true});
    }
  }

  /// Enqueues steps until `count` have run since the start, and waits for them.
  void run_until(int count) {
    for (; step_ < count; ++step_)
      for (const Action &action : loop_.step)
        std::visit([this](const auto &one) { perform(one); }, action);
    check(clFinish(queue_.get()));
  }

  void download() {
    for (const Slot slot : lasting_slots()) perform(Transfer{slot, loop_.bytes(slot), false});
  }

private:
  std::vector<Slot> lasting_slots() const {
    std::vector<Slot> slots;
    for (std::size_t i = 0; i < loop_.buffers.size(); ++i)
      if (!loop_.buffers[i].temporary) slots.push_back(Slot(i));
    return slots;
  }

  Owned<cl_mem> &buffer(Slot slot) { return buffers_[std::size_t(slot)]; }

  /// The region of an image, with a width of 0 for a buffer.
  std::array<std::size_t, 3> pixels(Slot slot) const {
    const std::size_t width = loop_.buffers[std::size_t(slot)].width;
    return {width, width != 0 ? loop_.bytes(slot) / width / sizeof(cl_float4) : 0, 1};
  }

  void allocate(Slot slot) {
    if (const auto [width, height, depth] = pixels(slot); width != 0) {
      const cl_image_format format{CL_RGBA, CL_FLOAT};
      const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height};
      buffer(slot) = create(clCreateImage, clReleaseMemObject, context_.get(), CL_MEM_READ_WRITE,
                            &format, &shape, nullptr);
      return;
    }
    buffer(slot) = create(clCreateBuffer, clReleaseMemObject, context_.get(), CL_MEM_READ_WRITE,
                          loop_.bytes(slot), nullptr);
  }

  cl_mem value_of(Slot slot) { return buffer(slot).get(); }
  cl_int value_of(int number) const { return number; }
  cl_float value_of(Changing) const { return 1.0F / (step_ + 2); }

  void perform(const Launch &launch) {
    cl_kernel kernel = kernels_.at(&launch).get();
    cl_uint index = 0;
    for (const Argument &argument : launch.arguments)
      std::visit(
          [&](auto one) {
            const std::array value{value_of(one)};
            check(clSetKernelArg(kernel, index++, sizeof value, value.data()));
          },
          argument);
    const bool flat = launch.global[1] == 1;
    const std::size_t local[] = {flat ? 256U : 32U, 8};
    check(clEnqueueNDRangeKernel(queue_.get(), kernel, flat ? 1 : 2, nullptr, launch.global.data(),
                                 local, 0, nullptr, nullptr));
  }

  void perform(const Transfer &transfer) {
    const auto call = [&](auto function) {
      return function(queue_.get(), value_of(transfer.slot), CL_TRUE, 0, transfer.bytes,
                      host_.data(), 0, nullptr, nullptr);
    };
    const auto call_on_image = [&](auto function) {
      constexpr std::size_t origin[3] = {};
      return function(queue_.get(), value_of(transfer.slot), CL_TRUE, origin,
                      pixels(transfer.slot).data(), 0, 0, host_.data(), 0, nullptr, nullptr);
    };
    if (pixels(transfer.slot)[0] != 0)
      return check(transfer.write ? call_on_image(clEnqueueWriteImage)
                                  : call_on_image(clEnqueueReadImage));
    check(transfer.write ? call(clEnqueueWriteBuffer) : call(clEnqueueReadBuffer));
  }

  void perform(Copy copy) {
    check(clEnqueueCopyBuffer(queue_.get(), value_of(copy.from), value_of(copy.to), 0, 0,
                              loop_.bytes(copy.from), 0, nullptr, nullptr));
  }

  void perform(Create temporary) {
    allocate(temporary.slot);
    const cl_float zero = 0;
    check(clEnqueueFillBuffer(queue_.get(), value_of(temporary.slot), &zero, sizeof zero, 0,
                              loop_.bytes(temporary.slot), 0, nullptr, nullptr));
  }

  void perform(Swap swap) { buffer(swap.first).swap(buffer(swap.second)); }
  void perform(Release temporary) { buffer(temporary.slot).reset(); }

  const Loop &loop_;
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::map<const Launch *, Owned<cl_kernel>> kernels_;
  std::vector<Owned<cl_mem>> buffers_;
  std::vector<char> host_; ///< Pageable, and as large as the largest buffer.
  int step_ = 0;
};

} // namespace

Timing run_loop(const Loop &loop, int steps) {
  Execution execution(loop);
  const double start = seconds();
  execution.upload();

  // The median of a few batches ignores a moment in which the machine was busy.
  std::array<double, fewest_steps / 2> step_times;
  const int batch = steps / fewest_steps;
  int done = steps - batch * step_times.size();
  execution.run_until(done);
  for (double &time : step_times) {
    const double before = seconds();
    execution.run_until(done += batch);
    time = (seconds() - before) / batch;
  }
  execution.download();
  const double whole = seconds() - start;
  std::ranges::sort(step_times);
  return {whole, step_times[step_times.size() / 2]};
}

} // namespace clcl::modelled
