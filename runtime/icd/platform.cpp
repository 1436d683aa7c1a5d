#include "icd/platform.hpp"

#include "exec/drivers/layout.hpp"
#include "exec/drivers/selection.hpp"
#include "exec/output/reporting.hpp"

#include <cstring>

namespace clcl::icd {
namespace {

constexpr cl_device_type known_types = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU |
                                       CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |
                                       CL_DEVICE_TYPE_CUSTOM;

std::deque<Platform> *make_platforms() {
  auto *platforms = new std::deque<Platform>;
  std::size_t number = 0;
  for (const exec::PlatformLayout &layout : exec::profiled_layout()) {
    Platform &platform = platforms->emplace_back();
    platform.name = layout.name;
    platform.vendor = layout.vendor;
    platform.version = layout.version;
    for (const cl_device_type type : layout.types)
      platform.devices.emplace_back(
          platform, platform.devices.empty() ? type | CL_DEVICE_TYPE_DEFAULT : type, number++);
  }
  if (platforms->empty()) {
    Platform &platform = platforms->emplace_back();
    platform.name = platform.vendor = "clcl";
    platform.version = "OpenCL 3.0 clcl " CLCL_VERSION;
    platform.devices.emplace_back(platform, known_types & ~CL_DEVICE_TYPE_CUSTOM, std::nullopt);
  }
  return platforms;
}

void get_platform_ids(cl_uint capacity, cl_platform_id *out, cl_uint *count) {
  require(out != nullptr || count != nullptr, CL_INVALID_VALUE);
  std::vector<cl_platform_id> handles;
  for (Platform &platform : Platform::all()) handles.push_back(platform.handle());
  return_list(handles, capacity, out, count);
}

/// What a loader is told while it initialises.
void get_own_platform_info(const Answer &answer, cl_platform_id handle, cl_platform_info name) {
  const Platform &platform = Platform::from_or_default(handle);
  switch (name) {
  case CL_PLATFORM_PROFILE: return answer.text("FULL_PROFILE");
  case CL_PLATFORM_VERSION: return answer.text(platform.version);
  case CL_PLATFORM_NUMERIC_VERSION: return answer.as<cl_version>(CL_MAKE_VERSION(3, 0, 0));
  case CL_PLATFORM_NAME: return answer.text(platform.name);
  case CL_PLATFORM_VENDOR: return answer.text(platform.vendor);
  case CL_PLATFORM_EXTENSIONS: return answer.text("cl_khr_icd");
  case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
    return answer.as<cl_name_version>({CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"});
  case CL_PLATFORM_HOST_TIMER_RESOLUTION: return answer.as<cl_ulong>(0);
  case CL_PLATFORM_ICD_SUFFIX_KHR: return answer.text(exec::icd_suffix);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void get_platform_info(const Answer &answer, cl_platform_id handle, cl_platform_info name) {
  if (name != CL_PLATFORM_VENDOR && name != CL_PLATFORM_NAME)
    return get_own_platform_info(answer, handle, name);
  exec::expect_launches();
  std::deque<Device> &devices = Platform::from_or_default(handle).devices;
  const exec::Identity identity = devices.empty() ? exec::Identity::Clcl : devices[0].identity();
  if (identity == exec::Identity::Clcl ||
      (identity == exec::Identity::Vendor && name == CL_PLATFORM_NAME))
    return get_own_platform_info(answer, handle, name);
  cl_platform_id real = devices[0].primary().platform;
  answer.text(exec::query<std::string>(exec::driver(real).clGetPlatformInfo, real, name));
}

void get_device_ids(cl_platform_id handle, cl_device_type type, cl_uint capacity, cl_device_id *out,
                    cl_uint *count) {
  Platform &platform = Platform::from_or_default(handle);
  require(out != nullptr || count != nullptr, CL_INVALID_VALUE);
  require(out == nullptr || capacity > 0, CL_INVALID_VALUE);
  if (count != nullptr) *count = 0;
  return_list(platform.devices_of(type), capacity, out, count);
}

void check_device(cl_device_id handle) { Device::from(handle); }
void unload_platform_compiler(cl_platform_id handle) { Platform::from(handle); }
void unload_compiler() {}

/// Rejects the call unless a device of the platform offers the extension.
void require_extension(cl_platform_id handle, const char *extension) {
  require(std::ranges::any_of(Platform::from_or_default(handle).devices,
                              [&](Device &device) {
                                return std::ranges::count(device.extensions(), extension) != 0;
                              }),
          CL_INVALID_OPERATION);
}

void *function_address(cl_platform_id platform, const char *name) {
  const std::string_view wanted = name != nullptr ? name : "";
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void *>(entry<get_platform_ids>);
  if (wanted == "clGetPlatformInfo")
    return reinterpret_cast<void *>(info_entry<get_own_platform_info>);
  const auto offers = [&](const char *extension) {
    return entry<require_extension>(platform, extension) == CL_SUCCESS;
  };
  if (wanted == "clGetKernelSubGroupInfoKHR" &&
      (offers("cl_khr_subgroups") || offers("cl_intel_subgroups")))
    return reinterpret_cast<void *>(dispatch_table().clGetKernelSubGroupInfoKHR);
  if (wanted == "clCreateProgramWithILKHR" && offers("cl_khr_il_program"))
    return reinterpret_cast<void *>(dispatch_table().clCreateProgramWithIL);
  return nullptr;
}

} // namespace

const std::vector<exec::DeviceInfo> &Device::members() {
  const exec::Lock lock(mutex_);
  if (members_.empty())
    for (cl_device_id id :
         exec::select_devices(real_ ? std::to_string(*real_) : exec::read_settings().devices))
      members_.emplace_back(id);
  return members_;
}

const exec::DeviceInfo &Device::primary() {
  return *std::ranges::max_element(members(), {}, &exec::DeviceInfo::rank);
}

exec::Identity Device::identity() {
  const exec::Lock lock(mutex_);
  if (!identity_) identity_ = real_ ? exec::Identity::Clcl : exec::read_settings().identity;
  return *identity_;
}

std::uint64_t Device::alignment() {
  return std::ranges::max(shown(), {}, &exec::DeviceInfo::alignment).alignment;
}

bool Device::images() { return std::ranges::all_of(shown(), &exec::DeviceInfo::images); }

std::deque<Platform> &Platform::all() {
  static std::deque<Platform> &platforms = *make_platforms();
  return platforms;
}

Platform &Platform::from_or_default(cl_platform_id handle) {
  return handle != nullptr ? from(handle) : all().front();
}

std::vector<cl_device_id> Platform::devices_of(cl_device_type type) {
  exec::expect_launches();
  require(type == CL_DEVICE_TYPE_ALL || (type & known_types) != 0, CL_INVALID_DEVICE_TYPE);
  std::vector<cl_device_id> handles;
  for (Device &device : devices)
    if (device.matches(type)) handles.push_back(device.handle());
  require(!handles.empty(), CL_DEVICE_NOT_FOUND);
  return handles;
}

void install_platform(cl_icd_dispatch &table) {
  table.clGetPlatformIDs = entry<get_platform_ids>;
  table.clGetPlatformInfo = info_entry<get_platform_info>;
  table.clGetDeviceIDs = entry<get_device_ids>;
  table.clRetainDevice = table.clReleaseDevice = entry<check_device>;
  table.clRetainDeviceEXT = table.clReleaseDeviceEXT = entry<check_device>;
  table.clUnloadCompiler = entry<unload_compiler>;
  table.clUnloadPlatformCompiler = entry<unload_platform_compiler>;
  table.clGetExtensionFunctionAddress = [](const char *name) {
    return function_address(nullptr, name);
  };
  table.clGetExtensionFunctionAddressForPlatform = function_address;
}

} // namespace clcl::icd
