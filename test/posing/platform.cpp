// The platform, its GPUs and their contexts.
#include "objects.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace clcl::posing {

Table posing_table{};

namespace {

const Table *const platform_object = &posing_table;

std::span<Device> gpus() {
  static std::array<Device, 4> all{{{.index = 0}, {.index = 1}, {.index = 2}, {.index = 3}}};
  static const std::size_t count =
      std::clamp<std::size_t>(setting("POSING_GPUS", 2), 1, all.size());
  return {all.data(), count};
}

void platform_info(cl_platform_id, cl_platform_info name, std::size_t room, void *value,
                   std::size_t *needed) {
  const Answer answer{room, value, needed};
  switch (name) {
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR:
  case CL_PLATFORM_ICD_SUFFIX_KHR: return answer("Posing");
  case CL_PLATFORM_VERSION: return answer("OpenCL 1.2 Posing");
  case CL_PLATFORM_PROFILE: return answer("FULL_PROFILE");
  case CL_PLATFORM_EXTENSIONS: return answer("cl_khr_icd");
  default: throw Failure{CL_INVALID_VALUE};
  }
}

void list_devices(cl_platform_id, cl_device_type type, cl_uint room, cl_device_id *devices,
                  cl_uint *count) {
  require((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) != 0, CL_DEVICE_NOT_FOUND);
  const std::size_t found = type == CL_DEVICE_TYPE_DEFAULT ? 1 : gpus().size();
  for (std::size_t i = 0; devices != nullptr && i < std::min<std::size_t>(room, found); ++i)
    devices[i] = reinterpret_cast<cl_device_id>(&gpus()[i]);
  if (count != nullptr) *count = found;
}

/// Returns whether it knew the query.
bool answer_later_features(const Answer &answer, const RealDriver &real, cl_device_info name) {
  switch (name) {
  case CL_DEVICE_SVM_CAPABILITIES: answer(cl_bitfield(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)); break;
  case CL_DEVICE_MAX_NUM_SUB_GROUPS: answer(cl_uint(4096)); break;
  case CL_DEVICE_IL_VERSION: answer("SPIR-V_1.0"); break;
  case CL_DEVICE_ILS_WITH_VERSION:
    answer(cl_name_version{CL_MAKE_VERSION(1, 0, 0), "SPIR-V"});
    break;
  case CL_DEVICE_EXTENSIONS: {
    std::array<char, 8192> own{};
    check(real.cl.clGetDeviceInfo(real.device, name, own.size(), own.data(), nullptr));
    answer((own.data() + std::string(" cl_khr_subgroups cl_khr_il_program")).c_str());
    break;
  }
  default: return false;
  }
  return true;
}

void device_info(cl_device_id, cl_device_info name, std::size_t room, void *value,
                 std::size_t *needed) {
  // Queries do not wait for a kernel or a build to leave the real driver.
  static const RealDriver &real = *Real().operator->();
  const Answer answer{room, value, needed};
  if (has_later_features() && answer_later_features(answer, real, name)) return;
  switch (name) {
  case CL_DEVICE_PLATFORM: return answer(&platform_object);
  case CL_DEVICE_NAME: return answer("Posing GPU");
  case CL_DEVICE_VENDOR: return answer("Posing");
  case CL_DEVICE_TYPE: return answer(cl_device_type(CL_DEVICE_TYPE_GPU));
  case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer(cl_bool(CL_FALSE));
  case CL_DEVICE_MAX_COMPUTE_UNITS: return answer(cl_uint(setting("POSING_UNITS", 4)));
  case CL_DEVICE_MAX_CLOCK_FREQUENCY: return answer(cl_uint(1500));
  case CL_DEVICE_QUEUE_PROPERTIES: return answer(cl_bitfield(CL_QUEUE_PROFILING_ENABLE));
  case CL_DEVICE_SVM_CAPABILITIES: return answer(cl_bitfield(0));
  case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return answer(cl_uint(0));
  case CL_DEVICE_UUID_KHR: throw Failure{CL_INVALID_VALUE};
  default: check(real.cl.clGetDeviceInfo(real.device, name, room, value, needed));
  }
}

void keep_device(cl_device_id) {}

/// A buffer has one memory, so a context has one device.
cl_context create_context(const cl_context_properties *, cl_uint count, const cl_device_id *devices,
                          void (*)(const char *, const void *, std::size_t, void *), void *,
                          cl_int *) {
  require(count == 1, CL_DEVICE_NOT_AVAILABLE);
  const auto context = make_object<Context>(nullptr);
  context->device = reinterpret_cast<Device *>(devices[0]);
  return hand_out(context);
}

void context_info(const Ref<Context> &context, cl_context_info name, std::size_t room, void *value,
                  std::size_t *needed) {
  const Answer answer{room, value, needed};
  require(name == CL_CONTEXT_DEVICES || name == CL_CONTEXT_NUM_DEVICES, CL_INVALID_VALUE);
  name == CL_CONTEXT_DEVICES ? answer(context->device) : answer(cl_uint(1));
}

void *no_extension(cl_platform_id, const char *) { return nullptr; }

void fill_table(Table &table) {
  table.clGetPlatformInfo = entry<platform_info>;
  table.clGetExtensionFunctionAddressForPlatform = no_extension;
  table.clGetDeviceIDs = entry<list_devices>;
  table.clGetDeviceInfo = entry<device_info>;
  table.clRetainDevice = table.clReleaseDevice = entry<keep_device>;
  table.clCreateContext = entry<create_context>;
  table.clGetContextInfo = entry<context_info>;
  table.clRetainContext = entry<retain<Context>>;
  table.clReleaseContext = entry<release<Context>>;
  add_memory_entries(table);
  add_program_entries(table);
  add_queue_entries(table);
}

void list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  static std::once_flag filled;
  std::call_once(filled, fill_table, posing_table);
  require(Real()->device != nullptr, CL_PLATFORM_NOT_FOUND_KHR);
  if (platforms != nullptr && room != 0)
    *platforms = reinterpret_cast<cl_platform_id>(const_cast<const Table **>(&platform_object));
  if (count != nullptr) *count = 1;
}

} // namespace
} // namespace clcl::posing

extern "C" [[gnu::visibility("default")]] void *clGetExtensionFunctionAddress(const char *name) {
  using namespace clcl::posing;
  const clIcdGetPlatformIDsKHR_fn list = entry<list_platforms>;
  const decltype(Table::clGetPlatformInfo) info = entry<platform_info>;
  if (name == std::string_view("clIcdGetPlatformIDsKHR")) return reinterpret_cast<void *>(list);
  return name == std::string_view("clGetPlatformInfo") ? reinterpret_cast<void *>(info) : nullptr;
}
