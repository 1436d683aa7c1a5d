#include "simulators.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <dlfcn.h>
#include <fstream>
#include <map>
#include <mutex>

namespace clcl::test {
namespace {

std::recursive_mutex simulator_mutex;
/// The dispatch tables as they were, by their addresses.
std::map<const cl_icd_dispatch *, cl_icd_dispatch> original_tables;

cl_icd_dispatch *table_of(const void *handle) {
  return *static_cast<cl_icd_dispatch *const *>(handle);
}

template <auto Slot, class Result, class Handle, class... Rest>
Result call_in_turn(Handle handle, Rest... rest) {
  const std::lock_guard lock(simulator_mutex);
  return (original_tables.at(table_of(handle)).*Slot)(handle, rest...);
}

template <auto... Slots> void take_turns(cl_icd_dispatch &table) {
  ((table.*Slots = call_in_turn<Slots>), ...);
}

cl_int wait_in_turn(cl_uint count, const cl_event *events) {
  const std::lock_guard lock(simulator_mutex);
  return original_tables.at(table_of(events[0])).clWaitForEvents(count, events);
}

cl_int describe_as_cpu(cl_device_id device, cl_device_info name, std::size_t size, void *value,
                       std::size_t *needed) {
  const cl_int status =
      original_tables.at(table_of(device)).clGetDeviceInfo(device, name, size, value, needed);
  if (status != CL_SUCCESS || value == nullptr) return status;
  if (name == CL_DEVICE_TYPE) *static_cast<cl_device_type *>(value) = CL_DEVICE_TYPE_CPU;
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) *static_cast<cl_bool *>(value) = CL_TRUE;
  return status;
}

cl_icd_dispatch &load_table(const std::filesystem::path &library) {
  void *handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  const auto lookup =
      reinterpret_cast<void *(*)(const char *)>(dlsym(handle, "clGetExtensionFunctionAddress"));
  cl_platform_id platform = nullptr;
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(lookup("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                                nullptr);
  return *table_of(platform);
}

} // namespace

void use_simulators(int count, const std::filesystem::path &folder) {
  for (int i = 0; i < count; i++) {
    const std::string stem = folder / ("oclgrind-" + std::to_string(i));
    std::filesystem::copy_file(OCLGRIND_ICD, stem + ".so");
    std::ofstream(stem + ".icd") << stem << ".so\n";

    // The copies share one interpreter, which counts work-groups in a global variable, and none of
    // them locks its own tables. These are the calls that run commands or change those tables.
    using Table = cl_icd_dispatch;
    Table &table = load_table(stem + ".so");
    original_tables[&table] = table;
    take_turns<&Table::clBuildProgram, &Table::clCreateBuffer, &Table::clCreateKernel,
               &Table::clCompileProgram, &Table::clLinkProgram, &Table::clCreateImage,
               &Table::clEnqueueReadImage, &Table::clEnqueueWriteImage,
               &Table::clEnqueueCopyBufferToImage, &Table::clEnqueueCopyImageToBuffer,
               &Table::clEnqueueCopyBuffer, &Table::clEnqueueCopyBufferRect,
               &Table::clEnqueueFillBuffer, &Table::clEnqueueMapBuffer, &Table::clEnqueueMarker,
               &Table::clEnqueueNDRangeKernel, &Table::clEnqueueReadBuffer,
               &Table::clEnqueueReadBufferRect, &Table::clEnqueueUnmapMemObject,
               &Table::clEnqueueWriteBuffer, &Table::clEnqueueWriteBufferRect, &Table::clFinish,
               &Table::clFlush, &Table::clReleaseCommandQueue, &Table::clReleaseEvent,
               &Table::clReleaseKernel, &Table::clReleaseMemObject, &Table::clReleaseProgram,
               &Table::clRetainEvent>(table);
    table.clWaitForEvents = wait_in_turn;
    table.clGetDeviceInfo = describe_as_cpu;
  }
  setenv("OCL_ICD_VENDORS", folder.c_str(), 1);
  unsetenv("OCL_ICD_FILENAMES");
}

} // namespace clcl::test
