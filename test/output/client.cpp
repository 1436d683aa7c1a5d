// A plain OpenCL program that takes the steps given as its arguments:
//   launch  launch a kernel in a context of its own, on the last device
//   idle    make a context and release it
//   late    launch once now and once from a static destructor, in a context that is never released
//   look    list the devices
//   refused ask for a type of device that there is not, twice, and for sub-devices
//   bad     ask for a buffer of no bytes
//   queue   launch a kernel that cannot be split, because of its second line
//   fork    make a child that exits at once
#include "support/plain_opencl.hpp"

#include <cstdio>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using clcl::test::PlainProgram;

PlainProgram
build(const char *source =
          "kernel void ramp(global int *out) { out[get_global_id(0)] = get_global_id(0); }") {
  return {clcl::test::plain_devices().back(), source, ""};
}

void ask_in_vain() {
  const cl::Device device = clcl::test::plain_devices().back();
  cl_uint count = 0;
  for (int i = 0; i < 2; ++i)
    clGetDeviceIDs(device.getInfo<CL_DEVICE_PLATFORM>(), CL_DEVICE_TYPE_CUSTOM, 0, nullptr, &count);
  const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  clCreateSubDevices(device(), equally, 0, nullptr, &count);
}

void launch(const PlainProgram &plain) {
  std::vector<int> values(1024);
  const std::size_t bytes = values.size() * sizeof(int);
  const cl::Buffer out(plain.context, CL_MEM_WRITE_ONLY, bytes);
  cl::Kernel kernel(plain.program, "ramp");
  kernel.setArg(0, out);
  plain.queue.enqueueNDRangeKernel(kernel, cl::NullRange, values.size(), 64);
  plain.queue.enqueueReadBuffer(out, CL_TRUE, 0, bytes, values.data());
  std::printf("last %d\n", values.back());
}

struct Late {
  ~Late() {
    if (plain != nullptr) launch(*plain);
  }
  const PlainProgram *plain = nullptr;
};

} // namespace

int main(int argc, char **argv) {
  for (const std::string &step : std::vector<std::string>(argv + 1, argv + argc)) {
    if (step == "launch") {
      launch(build());
    } else if (step == "idle") {
      const cl::Context context(clcl::test::plain_devices().back());
    } else if (step == "look") {
      clcl::test::plain_devices();
    } else if (step == "refused") {
      ask_in_vain();
    } else if (step == "bad") {
      const cl::Context context(clcl::test::plain_devices().back());
      clCreateBuffer(context(), 0, 0, nullptr, nullptr);
    } else if (step == "queue") {
      launch(build("kernel void ramp(global int *out) {\n"
                   "  if (atomic_xchg(out, 1) == 7) out[1] = 0;\n"
                   "  out[1023] = 1023; }"));
    } else if (step == "late") {
      const auto *plain = new PlainProgram(build());
      launch(*plain);
      // Made after the driver's own statics, so that it is destroyed before them.
      static const Late late{plain};
    } else if (step == "fork") {
      std::fflush(stdout);
      if (fork() == 0) return 0;
      wait(nullptr);
    } else {
      return 2;
    }
  }
}
