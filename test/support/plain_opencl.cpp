#include "support/plain_opencl.hpp"

#include <stdexcept>

namespace clcl::test {

std::vector<cl::Device> plain_devices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> all;
  for (const cl::Platform &platform : platforms) {
    std::vector<cl::Device> own;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &own);
    all.insert(all.end(), own.begin(), own.end());
  }
  if (all.empty()) throw std::runtime_error("the OpenCL loader found no device");
  return all;
}

cl::Device reference_device(const std::vector<cl::Device> &devices) {
  // Oclgrind claims to be of every type, and is too slow to be chosen.
  for (const cl::Device &device : devices) {
    const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
    if ((type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU)) return device;
  }
  return devices.at(0);
}

cl::Program built(const cl::Context &context, const std::string &source,
                  const std::string &options) {
  cl::Program program(context, source);
  try {
    program.build(options.c_str());
  } catch (const cl::BuildError &error) {
    throw std::runtime_error("OpenCL cannot build the kernel:\n" +
                             error.getBuildLog().at(0).second);
  }
  return program;
}

PlainProgram::PlainProgram(const cl::Device &device, const std::string &source,
                           const std::string &options)
    : context(device), queue(context, device), program(built(context, source, options)) {}

} // namespace clcl::test
