// Calls into real drivers. They go through each object's dispatch table and never through the ICD
// loader, which under `clcl run` knows only clcl itself.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace clcl::exec {

/// A failure that is reported to the user, with the nearest OpenCL error code.
class Error : public std::runtime_error {
public:
  Error(cl_int code, const std::string &message) : std::runtime_error(message), code_(code) {}
  cl_int code() const noexcept { return code_; }

private:
  cl_int code_;
};

/// The exception that is being handled, as an `Error`.
Error current_error();

/// The name of an error code, such as "CL_OUT_OF_RESOURCES".
std::string error_name(cl_int code);

/// Throws unless `code` is `CL_SUCCESS`. `what` completes "... failed with".
void check(cl_int code, std::string_view what);

/// Prints one line on standard error.
void warn(std::string_view message);

/// The functions of the driver that made `object`. Use only those of OpenCL 1.2: Oclgrind's later
/// slots bind back to the loader and hang.
template <class Object> const cl_icd_dispatch &driver(Object *object) {
  return **reinterpret_cast<cl_icd_dispatch *const *>(object);
}

struct Release {
  void operator()(cl_context object) const { driver(object).clReleaseContext(object); }
  void operator()(cl_command_queue object) const { driver(object).clReleaseCommandQueue(object); }
  void operator()(cl_mem object) const { driver(object).clReleaseMemObject(object); }
  void operator()(cl_sampler object) const { driver(object).clReleaseSampler(object); }
  void operator()(cl_program object) const { driver(object).clReleaseProgram(object); }
  void operator()(cl_kernel object) const { driver(object).clReleaseKernel(object); }
  void operator()(cl_event object) const { driver(object).clReleaseEvent(object); }
};

/// One reference to a driver's object.
template <class Handle> using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a `clCreate...` function, whose last parameter takes the status.
template <class Function, class... Arguments>
auto create(std::string_view what, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto handle = function(arguments..., &status);
  check(status, what);
  return Owned<decltype(handle)>(handle);
}

/// Calls a `clGet...Info` function. What the driver does not know is zero or empty.
template <class T, class Function, class... Keys> T query(Function function, Keys... keys) {
  T value{};
  if constexpr (requires { value.resize(0); }) {
    std::size_t size = 0;
    if (function(keys..., 0, nullptr, &size) != CL_SUCCESS || size == 0) return {};
    value.resize(size / sizeof(value[0]));
    if (function(keys..., size, value.data(), nullptr) != CL_SUCCESS) return {};
    if constexpr (std::is_same_v<T, std::string>)
      value.resize(std::min(value.size(), value.find('\0')));
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer may be a handle
    if (function(keys..., sizeof value, &value, nullptr) != CL_SUCCESS) return {};
  }
  return value;
}

template <class T> T device_info(cl_device_id device, cl_device_info name) {
  return query<T>(driver(device).clGetDeviceInfo, device, name);
}

} // namespace clcl::exec
