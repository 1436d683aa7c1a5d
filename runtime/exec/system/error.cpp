#include "exec/system/error.hpp"

#include <cstdio>
#include <fmt/core.h>

namespace clcl::exec {

Error current_error() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const std::bad_alloc &) {
    return {CL_OUT_OF_HOST_MEMORY, "out of host memory"};
  } catch (const std::invalid_argument &error) {
    return {CL_INVALID_VALUE, error.what()};
  } catch (const std::exception &error) {
    return {CL_OUT_OF_RESOURCES, error.what()};
  }
}

std::string error_name(cl_int code) {
#define CLCL_NAME(name)                                                                            \
  { name, #name }
  static constexpr std::pair<cl_int, const char *> names[] = {
      CLCL_NAME(CL_DEVICE_NOT_FOUND),
      CLCL_NAME(CL_DEVICE_NOT_AVAILABLE),
      CLCL_NAME(CL_COMPILER_NOT_AVAILABLE),
      CLCL_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      CLCL_NAME(CL_OUT_OF_RESOURCES),
      CLCL_NAME(CL_OUT_OF_HOST_MEMORY),
      CLCL_NAME(CL_PROFILING_INFO_NOT_AVAILABLE),
      CLCL_NAME(CL_MEM_COPY_OVERLAP),
      CLCL_NAME(CL_IMAGE_FORMAT_MISMATCH),
      CLCL_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED),
      CLCL_NAME(CL_BUILD_PROGRAM_FAILURE),
      CLCL_NAME(CL_MAP_FAILURE),
      CLCL_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET),
      CLCL_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      CLCL_NAME(CL_COMPILE_PROGRAM_FAILURE),
      CLCL_NAME(CL_LINKER_NOT_AVAILABLE),
      CLCL_NAME(CL_LINK_PROGRAM_FAILURE),
      CLCL_NAME(CL_DEVICE_PARTITION_FAILED),
      CLCL_NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
      CLCL_NAME(CL_INVALID_VALUE),
      CLCL_NAME(CL_INVALID_DEVICE_TYPE),
      CLCL_NAME(CL_INVALID_PLATFORM),
      CLCL_NAME(CL_INVALID_DEVICE),
      CLCL_NAME(CL_INVALID_CONTEXT),
      CLCL_NAME(CL_INVALID_QUEUE_PROPERTIES),
      CLCL_NAME(CL_INVALID_COMMAND_QUEUE),
      CLCL_NAME(CL_INVALID_HOST_PTR),
      CLCL_NAME(CL_INVALID_MEM_OBJECT),
      CLCL_NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
      CLCL_NAME(CL_INVALID_IMAGE_SIZE),
      CLCL_NAME(CL_INVALID_SAMPLER),
      CLCL_NAME(CL_INVALID_BINARY),
      CLCL_NAME(CL_INVALID_BUILD_OPTIONS),
      CLCL_NAME(CL_INVALID_PROGRAM),
      CLCL_NAME(CL_INVALID_PROGRAM_EXECUTABLE),
      CLCL_NAME(CL_INVALID_KERNEL_NAME),
      CLCL_NAME(CL_INVALID_KERNEL_DEFINITION),
      CLCL_NAME(CL_INVALID_KERNEL),
      CLCL_NAME(CL_INVALID_ARG_INDEX),
      CLCL_NAME(CL_INVALID_ARG_VALUE),
      CLCL_NAME(CL_INVALID_ARG_SIZE),
      CLCL_NAME(CL_INVALID_KERNEL_ARGS),
      CLCL_NAME(CL_INVALID_WORK_DIMENSION),
      CLCL_NAME(CL_INVALID_WORK_GROUP_SIZE),
      CLCL_NAME(CL_INVALID_WORK_ITEM_SIZE),
      CLCL_NAME(CL_INVALID_GLOBAL_OFFSET),
      CLCL_NAME(CL_INVALID_EVENT_WAIT_LIST),
      CLCL_NAME(CL_INVALID_EVENT),
      CLCL_NAME(CL_INVALID_OPERATION),
      CLCL_NAME(CL_INVALID_GL_OBJECT),
      CLCL_NAME(CL_INVALID_BUFFER_SIZE),
      CLCL_NAME(CL_INVALID_MIP_LEVEL),
      CLCL_NAME(CL_INVALID_GLOBAL_WORK_SIZE),
      CLCL_NAME(CL_INVALID_PROPERTY),
      CLCL_NAME(CL_INVALID_IMAGE_DESCRIPTOR),
      CLCL_NAME(CL_INVALID_COMPILER_OPTIONS),
      CLCL_NAME(CL_INVALID_LINKER_OPTIONS),
      CLCL_NAME(CL_INVALID_DEVICE_PARTITION_COUNT),
      CLCL_NAME(CL_INVALID_PIPE_SIZE),
      CLCL_NAME(CL_INVALID_DEVICE_QUEUE),
      CLCL_NAME(CL_INVALID_SPEC_ID),
      CLCL_NAME(CL_MAX_SIZE_RESTRICTION_EXCEEDED)};
#undef CLCL_NAME
  for (const auto &[known, name] : names)
    if (known == code) return name;
  return fmt::format("error {}", code);
}

void check(cl_int code, std::string_view what) {
  if (code != CL_SUCCESS)
    throw Error(code, fmt::format("{} failed with {}", what, error_name(code)));
}

void warn(std::string_view message) {
  std::fputs(fmt::format("clcl: warning: {}\n", message).c_str(), stderr);
}

} // namespace clcl::exec
