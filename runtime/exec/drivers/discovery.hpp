// Finds the machine's OpenCL drivers and describes their devices.
#pragma once

#include "exec/drivers/opencl.hpp"
#include "exec/system/settings.hpp"

#include <filesystem>
#include <span>
#include <vector>

namespace clcl::exec {

/// The name of clcl's own ICD, and what its platforms give as `CL_PLATFORM_ICD_SUFFIX_KHR`.
constexpr const char *icd_file_name = "libclcl-icd.so";
constexpr const char *icd_suffix = "CLCL";

/// Where loaders look for `.icd` files: `OCL_ICD_VENDORS` if that is a folder, or else
/// `OPENCL_VENDOR_PATH` or `/etc/OpenCL/vendors`.
std::filesystem::path vendors_folder();

/// The driver libraries that the environment names, as loaders read it: `OCL_ICD_FILENAMES`, then
/// the `.icd` files of `vendors_folder()`, without any that is called `icd_file_name`.
/// Under `clcl run`, which points those at clcl itself, they are in `CLCL_DRIVERS`.
std::vector<std::string> driver_libraries();

/// Whether a loader that starts in this environment finds a library called `icd_file_name`.
bool loaders_find_clcl();

/// All devices of `driver_libraries()`, except clcl's own. The first call loads them for good.
std::span<const cl_device_id> all_devices();
/// Returns `all_devices()`, or throws with what each driver said if there are none.
std::span<const cl_device_id> require_devices();

/// Asks for `CL_DEVICE_AVAILABLE`. A device that is not available may answer no other query.
bool is_available(cl_device_id device);

/// What clcl needs to know of a device.
struct DeviceInfo {
  explicit DeviceInfo(cl_device_id device);

  cl_device_id id;
  cl_platform_id platform;
  std::string name;
  std::string platform_name;
  std::string driver_version;
  /// One bit; a device that claims several types, as a simulator does, counts as an accelerator.
  cl_device_type type;
  unsigned version; ///< As `__OPENCL_VERSION__`: 120 for OpenCL 1.2.
  unsigned compute_units;
  unsigned megahertz;
  std::uint64_t memory;
  std::uint64_t largest_allocation;
  std::uint64_t alignment; ///< Of buffers, in bytes.
  std::uint64_t largest_group;
  std::uint64_t local_memory;
  std::vector<std::size_t> largest_group_sizes;
  bool unified_memory;
  bool images;
  bool remote = false; ///< Reached over a network, through PoCL-Remote.
  /// Whether its driver computes on the calling thread, in the enqueue call or in a wait, and
  /// breaks if two threads use one queue. PoCL's `basic` and Oclgrind do.
  bool runs_inline = false;
  /// Whether its commands start without a flush, as with NVIDIA and with PoCL's `basic`.
  bool starts_unflushed = false;
  /// Whether all later waits fail once a command has, as with NVIDIA. No event need then be asked.
  bool fails_for_good = false;
  /// The names of its extensions and OpenCL C features, sorted.
  std::vector<std::string> extensions;
  /// Whether it has sub-groups, coarse-grained shared virtual memory and SPIR-V. Each needs calls
  /// from after OpenCL 1.2, so all count as absent on Oclgrind and on remote devices.
  bool sub_groups = false, svm = false, spirv = false;

  bool has(std::string_view extension) const;
  bool is_local_gpu() const { return type == CL_DEVICE_TYPE_GPU && !remote; }
  bool is_nvidia() const { return platform_name == "NVIDIA CUDA"; }
  bool is_pocl() const { return platform_name == "Portable Computing Language"; }
  std::string_view type_name() const;
  /// A guess at its speed from what it says of itself, in arbitrary units.
  double nominal_speed() const;
  /// Higher for a device that should be tried sooner. However fast a remote one is, only timing
  /// shows whether its link is worth crossing.
  std::pair<bool, double> rank() const { return {!remote, nominal_speed()}; }
};

/// The members whose limits and features a program is shown: all, or the likely fastest alone.
std::span<const DeviceInfo> shown_members(std::span<const DeviceInfo> members, Identity identity);

/// The extensions and OpenCL C features that all these devices have and clcl supports, sorted.
std::vector<std::string> offered_extensions(std::span<const DeviceInfo> members, Identity identity);

} // namespace clcl::exec
