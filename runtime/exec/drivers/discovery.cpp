#include "exec/drivers/discovery.hpp"

#include "exec/drivers/connections.hpp"
#include "exec/drivers/contexts.hpp"
#include "exec/drivers/favourite.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <fmt/core.h>
#include <utility>

namespace clcl::exec {
namespace {

/// Khronos's and CUDA's loaders cut the variable at each colon, in place. If it is the one that the
/// process started with, its other parts then follow it in the environment, without a name.
std::vector<std::string> named_libraries() {
  const std::string value = environment("OCL_ICD_FILENAMES");
  std::vector<std::string> libraries = split(value, ':');
  if (libraries.size() != 1) return libraries;
  const auto entries = split(read_file("/proc/self/environ").value_or(""), '\0');
  auto entry = std::ranges::find(entries, "OCL_ICD_FILENAMES=" + value);
  while (entry != entries.end() && ++entry != entries.end() && entry->find('=') == entry->npos)
    libraries.push_back(*entry);
  return libraries;
}

/// `OCL_ICD_VENDORS` may name a folder, one `.icd` file or a library.
std::vector<std::string> vendor_libraries() {
  namespace fs = std::filesystem;
  const fs::path folder = vendors_folder();
  const fs::path chosen = environment("OCL_ICD_VENDORS");
  std::error_code ignored;
  std::vector<fs::path> files;
  if (chosen.empty() || is_directory(chosen, ignored)) {
    for (const auto &entry : fs::directory_iterator(folder, ignored))
      if (entry.path().extension() == ".icd") files.push_back(entry.path());
    std::ranges::sort(files);
  } else if (chosen.extension() == ".icd") {
    files.push_back(exists(folder / chosen, ignored) ? folder / chosen : chosen);
  } else {
    return {chosen};
  }
  std::vector<std::string> libraries;
  for (const fs::path &file : files)
    if (const auto lines = split(read_file(file).value_or(""), '\n'); !lines.empty())
      libraries.push_back(lines[0]);
  return libraries;
}

bool is_own_library(const std::string &library) {
  return std::filesystem::path(library).filename() == icd_file_name;
}

std::string name_of(cl_platform_id platform) {
  return query<std::string>(driver(platform).clGetPlatformInfo, platform, CL_PLATFORM_NAME);
}

/// Any copy of clcl's own ICD, under any name. Its platforms' names do not tell, because under
/// `clcl profile` they are the real ones.
bool is_own(cl_platform_id platform) {
  return query<std::string>(driver(platform).clGetPlatformInfo, platform,
                            CL_PLATFORM_ICD_SUFFIX_KHR) == icd_suffix;
}

/// Throws the reason if the library is not a driver.
std::vector<cl_platform_id> load_platforms(const std::string &library) {
  void *handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) throw Error(CL_INVALID_PLATFORM, dlerror());
  const auto lookup =
      reinterpret_cast<void *(*)(const char *)>(dlsym(handle, "clGetExtensionFunctionAddress"));
  const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(
      lookup != nullptr ? lookup("clIcdGetPlatformIDsKHR") : nullptr);
  if (list == nullptr) throw Error(CL_INVALID_PLATFORM, library + " is not an OpenCL driver");
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  if (list(count, platforms.data(), nullptr) != CL_SUCCESS) return {};
  std::erase_if(platforms, is_own);
  return platforms;
}

/// Says whether the platform has any.
bool add_devices(cl_platform_id platform, std::vector<cl_device_id> &devices) {
  const auto list = driver(platform).clGetDeviceIDs;
  cl_uint count = 0;
  if (list(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return false;
  std::vector<cl_device_id> found(count);
  if (list(platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr) != CL_SUCCESS) return false;
  for (cl_device_id device : found)
    if (std::ranges::find(devices, device) == devices.end() && is_available(device))
      devices.push_back(device);
  return count != 0;
}

bool is_local_gpu(cl_device_id device) {
  return (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & ~CL_DEVICE_TYPE_DEFAULT) ==
             CL_DEVICE_TYPE_GPU &&
         !is_remote(device);
}

/// Whether the extension or feature belongs to the device's sub-groups or to its SPIR-V.
bool extends_later_feature(const DeviceInfo &device, std::string_view name) {
  if (name.starts_with("cl_khr_subgroup") || name.starts_with("cl_intel_subgroup") ||
      name == "cl_intel_required_subgroup_size" || name == "__opencl_c_subgroups")
    return device.sub_groups;
  return device.spirv && (name == "cl_khr_il_program" || name.starts_with("cl_khr_spirv_") ||
                          name == "cl_intel_spirv_subgroups");
}

struct Discovery {
  Discovery() {
    // A program that `clcl run` has started is about to use the first GPU, unless the user has
    // chosen.
    bool opens_early = !environment("CLCL_DRIVERS").empty() &&
                       environment("CLCL_DEVICES").empty() && environment("CLCL_PROFILE").empty();
    for (const std::string &library : driver_libraries()) try {
        const bool is_nvidia = library.find("libnvidia-opencl") != library.npos;
        auto limit = opens_early && is_nvidia ? limit_connections() : nullptr;
        for (cl_platform_id platform : load_platforms(library))
          if (!add_devices(platform, devices))
            failures += fmt::format("\n  {} has no devices{}", library,
                                    library.find("pocl") != library.npos
                                        ? "; it needs a writable HOME or POCL_CACHE_DIR"
                                        : "");
        limit.reset();
        if (const auto gpu = std::ranges::find_if(devices, is_local_gpu);
            gpu != devices.end() && std::exchange(opens_early, false))
          open_context_early(favourite_or(*gpu));
      } catch (const Error &error) {
        failures += fmt::format("\n  {}", error.what());
      }
  }

  std::vector<cl_device_id> devices;
  std::string failures; ///< A line for each library that gave none.
};

const Discovery &discovered() {
  // Never destroyed: programs use OpenCL from their own static destructors.
  static const Discovery &discovery = *new Discovery;
  return discovery;
}

} // namespace

std::filesystem::path vendors_folder() {
  std::error_code ignored;
  if (std::filesystem::path chosen = environment("OCL_ICD_VENDORS"); is_directory(chosen, ignored))
    return chosen;
  const std::string folder = environment("OPENCL_VENDOR_PATH");
  return folder.empty() ? "/etc/OpenCL/vendors" : folder;
}

std::vector<std::string> driver_libraries() {
  if (const char *handed = secure_getenv("CLCL_DRIVERS")) return split(handed, ':');
  std::vector<std::string> libraries = named_libraries();
  for (std::string &library : vendor_libraries())
    if (std::ranges::find(libraries, library) == libraries.end())
      libraries.push_back(std::move(library));
  std::erase_if(libraries, is_own_library);
  return libraries;
}

bool loaders_find_clcl() {
  return std::ranges::any_of(named_libraries(), is_own_library) ||
         std::ranges::any_of(vendor_libraries(), is_own_library);
}

std::span<const cl_device_id> all_devices() { return discovered().devices; }

bool is_available(cl_device_id device) {
  return device_info<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0;
}

std::span<const cl_device_id> require_devices() {
  if (all_devices().empty())
    throw Error(CL_DEVICE_NOT_FOUND,
                fmt::format("no OpenCL device was found; install a driver, such as "
                            "pocl-opencl-icd{}",
                            discovered().failures));
  return all_devices();
}

DeviceInfo::DeviceInfo(cl_device_id device)
    : id(device),
      platform(demand<cl_platform_id>("opening a device", driver(device).clGetDeviceInfo, device,
                                      CL_DEVICE_PLATFORM)),
      name(device_info<std::string>(device, CL_DEVICE_NAME)), platform_name(name_of(platform)),
      driver_version(device_info<std::string>(device, CL_DRIVER_VERSION)),
      type(device_info<cl_device_type>(device, CL_DEVICE_TYPE) & ~CL_DEVICE_TYPE_DEFAULT),
      compute_units(std::max(1U, device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS))),
      megahertz(device_info<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY)),
      memory(device_info<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)),
      largest_allocation(device_info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      alignment(std::max(128U, device_info<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8)),
      largest_group(device_info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      local_memory(device_info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE)),
      largest_group_sizes(
          device_info<std::vector<std::size_t>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)),
      unified_memory(device_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0),
      images(device_info<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) != 0),
      extensions(split(device_info<std::string>(device, CL_DEVICE_EXTENSIONS), ' ')) {
  if (type != CL_DEVICE_TYPE_CPU && type != CL_DEVICE_TYPE_GPU) type = CL_DEVICE_TYPE_ACCELERATOR;
  unsigned major = 1;
  unsigned minor = 0;
  const auto version_text = device_info<std::string>(device, CL_DEVICE_VERSION);
  std::sscanf(version_text.c_str(), "OpenCL %u.%u", &major, &minor);
  remote = is_remote(device);
  runs_inline = platform_name == "Oclgrind" ||
                (is_pocl() && (name.starts_with("basic") || name.starts_with("cpu-minimal")));
  starts_unflushed = is_nvidia() || (runs_inline && is_pocl());
  fails_for_good = is_nvidia();
  version = 100 * major + 10 * minor;
  largest_group_sizes.resize(3, 1);
  if (version >= 300)
    for (const cl_name_version &feature :
         device_info<std::vector<cl_name_version>>(device, CL_DEVICE_OPENCL_C_FEATURES))
      extensions.emplace_back(feature.name);
  std::ranges::sort(extensions);
  if (remote || platform_name == "Oclgrind") return;
  sub_groups = has("cl_khr_subgroups") || has("cl_intel_subgroups") ||
               (version >= 210 && device_info<cl_uint>(device, CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0);
  svm = version >= 200 && (device_info<cl_bitfield>(device, CL_DEVICE_SVM_CAPABILITIES) &
                           CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) != 0;
  spirv =
      (version >= 210 || has("cl_khr_il_program")) &&
      device_info<std::string>(device, CL_DEVICE_IL_VERSION).find("SPIR-V") != std::string::npos;
}

bool DeviceInfo::has(std::string_view extension) const {
  return std::ranges::binary_search(extensions, extension);
}

std::string_view DeviceInfo::type_name() const {
  if (type == CL_DEVICE_TYPE_CPU) return "cpu";
  return type == CL_DEVICE_TYPE_GPU ? "gpu" : "accelerator";
}

double DeviceInfo::nominal_speed() const {
  // A GPU's compute unit does the work of several CPU cores if it has memory of its own.
  const double width = type != CL_DEVICE_TYPE_GPU ? 1 : unified_memory ? 0.5 : 8;
  return width * compute_units * (megahertz != 0 ? megahertz : 1000);
}

std::span<const DeviceInfo> shown_members(std::span<const DeviceInfo> members, Identity identity) {
  if (identity == Identity::Clcl) return members;
  return {std::ranges::max_element(members, {}, &DeviceInfo::rank), 1};
}

std::vector<std::string> offered_extensions(std::span<const DeviceInfo> members,
                                            Identity identity) {
  // Those that concern only the kernel language. The others need entry points of their own.
  static constexpr std::string_view supported[] = {"__opencl_c_3d_image_writes",
                                                   "__opencl_c_atomic_order_acq_rel",
                                                   "__opencl_c_atomic_order_seq_cst",
                                                   "__opencl_c_atomic_scope_device",
                                                   "__opencl_c_fp64",
                                                   "__opencl_c_generic_address_space",
                                                   "__opencl_c_images",
                                                   "__opencl_c_int64",
                                                   "__opencl_c_program_scope_global_variables",
                                                   "__opencl_c_read_write_images",
                                                   "__opencl_c_work_group_collective_functions",
                                                   "cl_khr_3d_image_writes",
                                                   "cl_khr_byte_addressable_store",
                                                   "cl_khr_fp16",
                                                   "cl_khr_fp64",
                                                   "cl_khr_global_int32_base_atomics",
                                                   "cl_khr_global_int32_extended_atomics",
                                                   "cl_khr_icd",
                                                   "cl_khr_int64_base_atomics",
                                                   "cl_khr_int64_extended_atomics",
                                                   "cl_khr_local_int32_base_atomics",
                                                   "cl_khr_local_int32_extended_atomics"};
  // These add only queries of the device, build options, pragmas or built-ins that touch no memory.
  static constexpr std::string_view of_the_primary[] = {"cl_amd_device_attribute_query",
                                                        "cl_amd_fp64",
                                                        "cl_amd_media_ops",
                                                        "cl_amd_media_ops2",
                                                        "cl_amd_printf",
                                                        "cl_arm_core_id",
                                                        "cl_intel_device_attribute_query",
                                                        "cl_khr_device_uuid",
                                                        "cl_khr_pci_bus_info",
                                                        "cl_nv_compiler_options",
                                                        "cl_nv_device_attribute_query",
                                                        "cl_nv_pragma_unroll"};
  const std::span<const DeviceInfo> shown = shown_members(members, identity);
  std::vector<std::string> common;
  for (const std::string &name : shown[0].extensions)
    if ((std::ranges::count(supported, name) != 0 ||
         (identity != Identity::Clcl && (std::ranges::count(of_the_primary, name) != 0 ||
                                         extends_later_feature(shown[0], name)))) &&
        std::ranges::count(common, name) == 0 &&
        std::ranges::all_of(shown, [&](const DeviceInfo &device) { return device.has(name); }))
      common.push_back(name);
  return common;
}

} // namespace clcl::exec
