// OpenCL as a program without clcl uses it: through the loader, one device at a time.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <string>
#include <vector>

namespace clcl::test {

/// Every device of every platform. Throws if there is none.
std::vector<cl::Device> plain_devices();

/// The first CPU, or else the first device.
cl::Device reference_device(const std::vector<cl::Device> &devices);

/// Throws with the build log if `source` does not compile.
cl::Program built(const cl::Context &context, const std::string &source,
                  const std::string &options = {});

/// One device with a context, a queue and a program of its own.
struct PlainProgram {
  /// Throws with the build log if `source` does not compile.
  PlainProgram(const cl::Device &device, const std::string &source, const std::string &options);

  cl::Context context;
  cl::CommandQueue queue;
  cl::Program program;
};

} // namespace clcl::test
