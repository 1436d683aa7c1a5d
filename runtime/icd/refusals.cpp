// Names the function whose call has failed. An entry point does not know its own name, so that is
// looked up by its address, and a call that succeeds pays nothing.
#include "exec/output/refusals.hpp"

#include "icd/entry.hpp"

#include <array>

namespace clcl::icd {
namespace {

/// The name of the first of `slots` that holds `entry_point`, or an empty one. `spelling` is the
/// slots as the caller wrote them: "t.clFinish, t.clFlush".
template <class... Slots>
std::string_view name_among(const void *entry_point, std::string_view spelling, Slots... slots) {
  for (const void *slot : std::array{reinterpret_cast<const void *>(slots)...}) {
    spelling.remove_prefix(spelling.find('.') + 1);
    if (slot == entry_point) return spelling.substr(0, spelling.find(','));
  }
  return {};
}

std::string_view function_name(const void *entry_point) {
  const cl_icd_dispatch &t = dispatch_table();
#define CLCL_NAME_AMONG(...) name_among(entry_point, #__VA_ARGS__, __VA_ARGS__)
  return CLCL_NAME_AMONG(
      t.clBuildProgram, t.clCloneKernel, t.clCompileProgram, t.clCreateBuffer,
      t.clCreateBufferWithProperties, t.clCreateCommandQueue, t.clCreateCommandQueueWithProperties,
      t.clCreateContext, t.clCreateContextFromType, t.clCreateEventFromEGLSyncKHR,
      t.clCreateEventFromGLsyncKHR, t.clCreateFromEGLImageKHR, t.clCreateFromGLBuffer,
      t.clCreateFromGLRenderbuffer, t.clCreateFromGLTexture, t.clCreateImage, t.clCreateImage2D,
      t.clCreateImage3D, t.clCreateImageWithProperties, t.clCreateKernel,
      t.clCreateKernelsInProgram, t.clCreatePipe, t.clCreateProgramWithBinary,
      t.clCreateProgramWithBuiltInKernels, t.clCreateProgramWithIL, t.clCreateProgramWithSource,
      t.clCreateSampler, t.clCreateSamplerWithProperties, t.clCreateSubBuffer, t.clCreateSubDevices,
      t.clCreateUserEvent, t.clEnqueueBarrier, t.clEnqueueBarrierWithWaitList,
      t.clEnqueueCopyBuffer, t.clEnqueueCopyBufferRect, t.clEnqueueCopyBufferToImage,
      t.clEnqueueCopyImage, t.clEnqueueCopyImageToBuffer, t.clEnqueueFillBuffer,
      t.clEnqueueFillImage, t.clEnqueueMapBuffer, t.clEnqueueMapImage, t.clEnqueueMarker,
      t.clEnqueueMarkerWithWaitList, t.clEnqueueMigrateMemObjects, t.clEnqueueNDRangeKernel,
      t.clEnqueueNativeKernel, t.clEnqueueReadBuffer, t.clEnqueueReadBufferRect,
      t.clEnqueueReadImage, t.clEnqueueSVMFree, t.clEnqueueSVMMap, t.clEnqueueSVMMemFill,
      t.clEnqueueSVMMemcpy, t.clEnqueueSVMMigrateMem, t.clEnqueueSVMUnmap, t.clEnqueueTask,
      t.clEnqueueUnmapMemObject, t.clEnqueueWaitForEvents, t.clEnqueueWriteBuffer,
      t.clEnqueueWriteBufferRect, t.clEnqueueWriteImage, t.clFinish, t.clFlush,
      t.clGetCommandQueueInfo, t.clGetContextInfo, t.clGetDeviceAndHostTimer, t.clGetDeviceIDs,
      t.clGetDeviceInfo, t.clGetEventInfo, t.clGetEventProfilingInfo, t.clGetHostTimer,
      t.clGetImageInfo, t.clGetKernelArgInfo, t.clGetKernelInfo, t.clGetKernelSubGroupInfo,
      t.clGetKernelWorkGroupInfo, t.clGetMemObjectInfo, t.clGetPipeInfo, t.clGetPlatformIDs,
      t.clGetPlatformInfo, t.clGetProgramBuildInfo, t.clGetProgramInfo, t.clGetSamplerInfo,
      t.clGetSupportedImageFormats, t.clLinkProgram, t.clReleaseCommandQueue, t.clReleaseContext,
      t.clReleaseDevice, t.clReleaseEvent, t.clReleaseKernel, t.clReleaseMemObject,
      t.clReleaseProgram, t.clReleaseSampler, t.clRetainCommandQueue, t.clRetainContext,
      t.clRetainDevice, t.clRetainEvent, t.clRetainKernel, t.clRetainMemObject, t.clRetainProgram,
      t.clRetainSampler, t.clSVMAlloc, t.clSetCommandQueueProperty,
      t.clSetContextDestructorCallback, t.clSetDefaultDeviceCommandQueue, t.clSetEventCallback,
      t.clSetKernelArg, t.clSetKernelArgSVMPointer, t.clSetKernelExecInfo,
      t.clSetMemObjectDestructorCallback, t.clSetProgramReleaseCallback,
      t.clSetProgramSpecializationConstant, t.clSetUserEventStatus, t.clUnloadCompiler,
      t.clUnloadPlatformCompiler, t.clWaitForEvents);
#undef CLCL_NAME_AMONG
}

} // namespace

cl_int refused(const void *entry_point, cl_int code) noexcept {
  // The call that caused this has been counted.
  if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return code;
  // The platforms are then the real ones, and loaders ask each for every type of device.
  if (code == CL_DEVICE_NOT_FOUND && std::getenv("CLCL_PROFILE") != nullptr) return code;
  if (const std::string_view name = function_name(entry_point); !name.empty())
    exec::note_refusal(name, code);
  return code;
}

} // namespace clcl::icd
