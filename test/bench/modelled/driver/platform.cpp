// An OpenCL driver whose GPUs take modelled time on the real clock and compute nothing. Here are
// the platform, the GPUs that MODELLED_GPUS describes, and their contexts.
#include "objects.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <stdexcept>

namespace clcl::modelled {

Table modelled_table{};

namespace {

struct Platform : Object {
  std::vector<cl_device_id> devices;
};

Platform &the_platform = *new Platform;

cl_platform_id platform_handle() { return hand_out<cl_platform_id>(&the_platform, nullptr); }

cl_int platform_info(cl_platform_id, cl_platform_info name, std::size_t room, void *value,
                     std::size_t *needed) {
  const Answer answer{room, value, needed};
  switch (name) {
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR:
  case CL_PLATFORM_ICD_SUFFIX_KHR: return answer.text("Modelled");
  case CL_PLATFORM_VERSION: return answer.text("OpenCL 1.2 Modelled");
  case CL_PLATFORM_PROFILE: return answer.text("FULL_PROFILE");
  case CL_PLATFORM_EXTENSIONS: return answer.text("cl_khr_icd");
  default: return CL_INVALID_VALUE;
  }
}

cl_int list_devices(cl_platform_id, cl_device_type type, cl_uint room, cl_device_id *devices,
                    cl_uint *count) {
  const bool wanted = (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) != 0;
  const cl_uint found = wanted ? the_platform.devices.size() : 0;
  for (cl_uint i = 0; i < room && i < found; ++i) devices[i] = the_platform.devices[i];
  if (count != nullptr) *count = found;
  return found != 0 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int device_info(cl_device_id device, cl_device_info name, std::size_t room, void *value,
                   std::size_t *needed) {
  const Answer answer{room, value, needed};
  const Gpu &gpu = as<Device>(device).gpu;
  switch (name) {
  case CL_DEVICE_NAME:
    return answer.text((gpu.integrated ? "Modelled integrated GPU " : "Modelled GPU ") +
                       std::to_string(std::lround(100 * gpu.claims)));
  case CL_DEVICE_MAX_CLOCK_FREQUENCY: return answer.of<cl_uint>(std::ceil(2000 * gpu.claims));
  // Integrated GPUs count much narrower units.
  case CL_DEVICE_MAX_COMPUTE_UNITS: return answer.of<cl_uint>(gpu.integrated ? 1024 : 128);
  case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer.of<cl_bool>(gpu.integrated);
  case CL_DEVICE_TYPE: return answer.of<cl_device_type>(CL_DEVICE_TYPE_GPU);
  case CL_DEVICE_PLATFORM: return answer.of(platform_handle());
  case CL_DEVICE_VENDOR: return answer.text("Modelled");
  case CL_DRIVER_VERSION: return answer.text("1");
  case CL_DEVICE_VERSION: return answer.text("OpenCL 1.2 Modelled");
  case CL_DEVICE_OPENCL_C_VERSION: return answer.text("OpenCL C 1.2 Modelled");
  case CL_DEVICE_PROFILE: return answer.text("FULL_PROFILE");
  case CL_DEVICE_EXTENSIONS:
    return answer.text("cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics");
  case CL_DEVICE_AVAILABLE:
  case CL_DEVICE_COMPILER_AVAILABLE:
  case CL_DEVICE_IMAGE_SUPPORT:
  case CL_DEVICE_ENDIAN_LITTLE: return answer.of<cl_bool>(CL_TRUE);
  case CL_DEVICE_LINKER_AVAILABLE:
  case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
  case CL_DEVICE_VENDOR_ID:
  case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return answer.of<cl_uint>(0);
  case CL_DEVICE_ADDRESS_BITS: return answer.of<cl_uint>(64);
  case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return answer.of<cl_uint>(4096);
  case CL_DEVICE_MAX_CONSTANT_ARGS: return answer.of<cl_uint>(8);
  case CL_DEVICE_GLOBAL_MEM_SIZE: return answer.of<cl_ulong>(32ULL << 30);
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer.of<cl_ulong>(8ULL << 30);
  case CL_DEVICE_LOCAL_MEM_SIZE: return answer.of<cl_ulong>(48 << 10);
  case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return answer.of<cl_ulong>(64 << 10);
  case CL_DEVICE_IMAGE2D_MAX_WIDTH:
  case CL_DEVICE_IMAGE2D_MAX_HEIGHT: return answer.of<std::size_t>(16384);
  case CL_DEVICE_MAX_PARAMETER_SIZE: return answer.of<std::size_t>(4096);
  case CL_DEVICE_PRINTF_BUFFER_SIZE: return answer.of<std::size_t>(1 << 20);
  case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return answer.of<std::size_t>(1);
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: return answer.of<std::size_t>(1024);
  case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return answer.of<cl_uint>(3);
  case CL_DEVICE_MAX_WORK_ITEM_SIZES: return answer.list<std::size_t>({1024, 1024, 64});
  case CL_DEVICE_SINGLE_FP_CONFIG:
    return answer.of<cl_device_fp_config>(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
  case CL_DEVICE_DOUBLE_FP_CONFIG: return answer.of<cl_device_fp_config>(0);
  case CL_DEVICE_QUEUE_PROPERTIES: return answer.of<cl_bitfield>(CL_QUEUE_PROFILING_ENABLE);
  case CL_DEVICE_EXECUTION_CAPABILITIES: return answer.of<cl_bitfield>(CL_EXEC_KERNEL);
  default: return CL_INVALID_VALUE;
  }
}

cl_context create_context(const cl_context_properties *, cl_uint count, const cl_device_id *devices,
                          void (*)(const char *, const void *, std::size_t, void *), void *,
                          cl_int *status) {
  return hand_out<cl_context>(new Context{{}, {devices, devices + count}}, status);
}

/// A call that took no time because it has no model would flatter the figures.
[[noreturn]] void refuse_call() {
  std::fputs("modelled driver: this OpenCL call has no model\n", stderr);
  std::abort();
}

void fill_table(Table &table) {
  std::array<void (*)(), sizeof(Table) / sizeof(void *)> refusals;
  refusals.fill(refuse_call);
  table = std::bit_cast<Table>(refusals);
  table.clGetPlatformInfo = platform_info;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char *) -> void * {
    return nullptr;
  };
  table.clGetDeviceIDs = list_devices;
  table.clGetDeviceInfo = device_info;
  table.clRetainDevice = table.clReleaseDevice = always<CL_SUCCESS>;
  table.clCreateContext = create_context;
  table.clRetainContext = retain;
  table.clReleaseContext = release<Context>;
  add_memory_entries(table);
  add_program_entries(table);
  add_queue_entries(table);
}

/// Leaves the platform without devices if their description is malformed.
void start_driver() try {
  fill_table(modelled_table);
  const char *text = std::getenv("MODELLED_GPUS");
  for (const Gpu &gpu : parse_gpus(text != nullptr ? text : "speed=1"))
    the_platform.devices.push_back(hand_out<cl_device_id>(new Device{{}, gpu}, nullptr));
} catch (const std::invalid_argument &error) {
  std::fprintf(stderr, "modelled driver: MODELLED_GPUS: %s\n", error.what());
}

cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  static std::once_flag started;
  std::call_once(started, start_driver);
  if (platforms != nullptr && room != 0) *platforms = platform_handle();
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

} // namespace
} // namespace clcl::modelled

extern "C" [[gnu::visibility("default")]] void *clGetExtensionFunctionAddress(const char *name) {
  using namespace clcl::modelled;
  const std::string_view wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void *>(list_platforms);
  return wanted == "clGetPlatformInfo" ? reinterpret_cast<void *>(platform_info) : nullptr;
}
