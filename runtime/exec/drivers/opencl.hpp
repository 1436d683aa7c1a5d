// Calls into real drivers. They go through each object's dispatch table and never through the ICD
// loader, which under `clcl run` knows only clcl itself.
#pragma once

#include "exec/drivers/remote_guard.hpp"

#include <memory>
#include <type_traits>

namespace clcl::exec {

/// The functions of the driver that made `object`. Use those from after OpenCL 1.2 only for a
/// feature that `DeviceInfo` names: Oclgrind's bind back to the loader and hang.
template <class Object> const cl_icd_dispatch &driver(Object *object) {
  if (any_guarded.load(std::memory_order_relaxed) && is_guarded(object)) return guarded_driver();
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

/// Calls a `clGet...Info` function for a value or a list, and returns its status.
template <class T, class Function, class... Keys>
cl_int ask_for(T &value, Function function, Keys... keys) {
  if constexpr (requires { value.resize(0); }) {
    std::size_t size = 0;
    cl_int status = function(keys..., 0, nullptr, &size);
    if (status != CL_SUCCESS || size == 0) return status;
    value.resize(size / sizeof(value[0]));
    status = function(keys..., size, value.data(), nullptr);
    if constexpr (std::is_same_v<T, std::string>)
      value.resize(std::min(value.size(), value.find('\0')));
    return status;
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer may be a handle
    return function(keys..., sizeof value, &value, nullptr);
  }
}

/// Calls a `clGet...Info` function and returns the answer, or zero or empty if the call fails.
template <class T, class Function, class... Keys> T query(Function function, Keys... keys) {
  T value{};
  return ask_for(value, function, keys...) == CL_SUCCESS ? value : T{};
}

/// Calls a `clGet...Info` function and returns the answer. Throws as `check` does, with `what`.
template <class T, class Function, class... Keys>
T demand(std::string_view what, Function function, Keys... keys) {
  T value{};
  check(ask_for(value, function, keys...), what);
  return value;
}

template <class T> T device_info(cl_device_id device, cl_device_info name) {
  return query<T>(driver(device).clGetDeviceInfo, device, name);
}

} // namespace clcl::exec
