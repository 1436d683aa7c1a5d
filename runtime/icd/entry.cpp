// The dispatch table, and the one symbol by which a loader finds it.
#include "icd/entry.hpp"

#include <array>
#include <cstring>
#include <tuple>

namespace clcl::icd {
namespace {

/// The entry point of a feature that is not offered, for a slot of any type.
template <class Slot> struct Refusal;

template <class Result, class... Parameters> struct Refusal<Result (*)(Parameters...)> {
  template <cl_int Code> static Result call([[maybe_unused]] Parameters... parameters) {
    refused(reinterpret_cast<const void *>(&call<Code>), Code);
    if constexpr (std::is_same_v<Result, cl_int>) {
      return Code;
    } else if constexpr (std::is_pointer_v<Result>) {
      const auto last = std::get<sizeof...(Parameters) - 1>(std::tuple(parameters...));
      if constexpr (std::is_same_v<decltype(last), cl_int *const>)
        if (last != nullptr) *last = Code;
      return nullptr;
    }
  }
};

template <cl_int Code, class... Slots> void refuse(Slots &...slots) {
  ((slots = &Refusal<Slots>::template call<Code>), ...);
}

cl_icd_dispatch the_table;

const cl_icd_dispatch &fill(cl_icd_dispatch &t) {
  // The headers give no types to the slots of other systems' extensions, such as Direct3D's.
  std::array<cl_int (*)(), sizeof t / sizeof(void *)> untyped;
  untyped.fill([]() -> cl_int { return CL_INVALID_OPERATION; });
  std::memcpy(&t, untyped.data(), sizeof t);

  refuse<CL_INVALID_OPERATION>(
      t.clEnqueueNativeKernel, t.clCreatePipe, t.clSetProgramReleaseCallback,
      t.clGetDeviceAndHostTimer, t.clGetHostTimer, t.clSetDefaultDeviceCommandQueue,
      t.clSetCommandQueueProperty, t.clCreateFromEGLImageKHR, t.clCreateEventFromEGLSyncKHR);
  refuse<CL_INVALID_CONTEXT>(t.clCreateFromGLBuffer, t.clCreateFromGLTexture,
                             t.clCreateFromGLTexture2D, t.clCreateFromGLTexture3D,
                             t.clCreateFromGLRenderbuffer, t.clCreateEventFromGLsyncKHR);
  refuse<CL_INVALID_MEM_OBJECT>(t.clGetPipeInfo);
  refuse<CL_INVALID_VALUE>(t.clCreateSubDevices, t.clCreateSubDevicesEXT,
                           t.clCreateProgramWithBuiltInKernels);

  for (const auto install :
       {install_platform, install_device_info, install_context, install_queue, install_event,
        install_memory, install_image, install_sampler, install_program, install_kernel,
        install_launch, install_transfers, install_mapping, install_svm})
    install(t);
  return t;
}

} // namespace

const cl_icd_dispatch *const dispatch_address = &the_table;

const cl_icd_dispatch &dispatch_table() {
  static const cl_icd_dispatch &table = fill(the_table);
  return table;
}

cl_int current_code() noexcept {
  try {
    throw;
  } catch (const Rejection &rejection) {
    return rejection.code;
  } catch (const std::exception &) {
    const exec::Error error = exec::current_error();
    // That a command in the wait list has failed is no news.
    if (error.code() != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) exec::warn(error.what());
    return error.code();
  }
}

void Answer::bytes(const void *data, std::size_t count) const {
  require(value == nullptr || capacity >= count, CL_INVALID_VALUE);
  if (value != nullptr && count != 0) std::memcpy(value, data, count);
  if (size != nullptr) *size = count;
}

} // namespace clcl::icd

// NOLINTNEXTLINE(readability-identifier-naming): loaders look for this name
extern "C" __attribute__((visibility("default"))) void *
clGetExtensionFunctionAddress(const char *name) {
  return clcl::icd::dispatch_table().clGetExtensionFunctionAddress(name);
}
