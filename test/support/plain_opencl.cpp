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

PlainProgram::PlainProgram(const cl::Device &device, const std::string &source,
                           const std::string &options)
    : context(device), queue(context, device), program(context, source) {
  try {
    program.build(device, options.c_str());
  } catch (const cl::BuildError &) {
    throw std::runtime_error("plain OpenCL cannot build the kernel:\n" +
                             program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
  }
}

} // namespace clcl::test
