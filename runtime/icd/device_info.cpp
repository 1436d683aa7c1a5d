// clGetDeviceInfo: one answer from those of the members.
#include "exec/system/text.hpp"
#include "icd/platform.hpp"
#include "metadata/digest.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <numeric>

namespace clcl::icd {
namespace {

using exec::DeviceInfo;

bool is_feature(const std::string &name) { return name.starts_with("__opencl_c_"); }

std::vector<std::string> offered(Device &device, bool features) {
  std::vector<std::string> names = device.extensions();
  std::erase_if(names, [&](const std::string &name) { return is_feature(name) != features; });
  return names;
}

std::vector<cl_name_version> versioned(const std::vector<std::string> &names, cl_version version) {
  std::vector<cl_name_version> result(names.size(), {version, {}});
  for (std::size_t i = 0; i < names.size(); ++i)
    names[i].copy(result[i].name, sizeof result[i].name - 1);
  return result;
}

bool offers(Device &device, const std::string &name) {
  return std::ranges::binary_search(device.extensions(), name);
}

bool version_three(Device &device) {
  return std::ranges::all_of(device.shown(),
                             [](const DeviceInfo &info) { return info.version >= 300; });
}

cl_bitfield common_bits(Device &device, cl_device_info name) {
  const auto all = device.answers<cl_bitfield>(name);
  return std::reduce(all.begin(), all.end(), ~cl_bitfield(0), std::bit_and{});
}

/// Programs key their caches of binaries on this, so it covers all that a binary depends on. Some
/// give it only 32 bytes, and some refuse a vendor's driver that seems old.
std::string driver_version(Device &device) {
  std::string members = device.compound() ? "compound" : "profile";
  for (const DeviceInfo &member : device.members())
    members += fmt::format("\n{} {}", member.name, member.driver_version);
  if (device.identity() != exec::Identity::Clcl)
    return fmt::format("{:.15} clcl {:.10}", device.primary().driver_version,
                       metadata::digest(CLCL_VERSION + members));
  return fmt::format("{} clcl {:.16}", CLCL_VERSION, metadata::digest(members));
}

void forward(const Answer &answer, Device &device, cl_device_info name) {
  cl_device_id id = device.primary().id;
  const cl_int status =
      exec::driver(id).clGetDeviceInfo(id, name, answer.capacity, answer.value, answer.size);
  require(status == CL_SUCCESS, status);
}

/// Who the compound device is. Each function here returns whether it knew the query.
bool answer_identity(const Answer &answer, Device &device, cl_device_info name) {
  if ((name == CL_DEVICE_NAME && device.identity() == exec::Identity::Primary) ||
      ((name == CL_DEVICE_VENDOR || name == CL_DEVICE_VENDOR_ID) &&
       device.identity() != exec::Identity::Clcl))
    return false;
  switch (name) {
  case CL_DEVICE_NAME: answer.text("clcl compound device"); break;
  case CL_DEVICE_VENDOR: answer.text("clcl"); break;
  case CL_DEVICE_VENDOR_ID: answer.as<cl_uint>(0); break;
  case CL_DEVICE_TYPE:
    answer.as<cl_device_type>(exec::read_settings().device_type.value_or(device.primary().type));
    break;
  default: return false;
  }
  return true;
}

/// The features that it has if it shows a primary that has them.
bool answer_optional_features(const Answer &answer, Device &device, cl_device_info name) {
  const auto ask = [&]<class T>(bool offered, T none) {
    return offered ? exec::device_info<T>(device.primary().id, name) : none;
  };
  switch (name) {
  case CL_DEVICE_MAX_NUM_SUB_GROUPS:
  case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS:
    answer.as<cl_uint>(ask(device.sub_groups(), cl_uint()));
    break;
  case CL_DEVICE_SVM_CAPABILITIES:
    answer.as<cl_bitfield>(device.svm() ? CL_DEVICE_SVM_COARSE_GRAIN_BUFFER : 0);
    break;
  case CL_DEVICE_IL_VERSION: answer.text(ask(device.spirv(), std::string())); break;
  case CL_DEVICE_ILS_WITH_VERSION:
    answer.list(ask(device.spirv(), std::vector<cl_name_version>()));
    break;
  default: return false;
  }
  return true;
}

/// What clcl itself offers or lacks, whatever the members do.
bool answer_features(const Answer &answer, Device &device, cl_device_info name) {
  switch (name) {
  case CL_DEVICE_PLATFORM: answer.as<cl_platform_id>(device.platform().handle()); break;
  case CL_DRIVER_VERSION: answer.text(driver_version(device)); break;
  case CL_DEVICE_VERSION:
    answer.text(version_three(device) ? "OpenCL 3.0 clcl" : "OpenCL 1.2 clcl");
    break;
  case CL_DEVICE_NUMERIC_VERSION:
    answer.as<cl_version>(version_three(device) ? CL_MAKE_VERSION(3, 0, 0)
                                                : CL_MAKE_VERSION(1, 2, 0));
    break;
  case CL_DEVICE_OPENCL_C_VERSION: answer.text("OpenCL C 1.2 "); break;
  case CL_DEVICE_OPENCL_C_ALL_VERSIONS: {
    std::vector<cl_name_version> versions;
    for (const cl_version minor : {0, 1, 2})
      versions.push_back({CL_MAKE_VERSION(1, minor, 0), "OpenCL C"});
    if (version_three(device)) versions.push_back({CL_MAKE_VERSION(3, 0, 0), "OpenCL C"});
    answer.list(versions);
    break;
  }
  case CL_DEVICE_EXTENSIONS: answer.text(exec::join(offered(device, false), " ")); break;
  case CL_DEVICE_EXTENSIONS_WITH_VERSION:
    answer.list(versioned(offered(device, false), CL_MAKE_VERSION(1, 0, 0)));
    break;
  case CL_DEVICE_OPENCL_C_FEATURES:
    answer.list(versioned(offered(device, true), CL_MAKE_VERSION(3, 0, 0)));
    break;
  case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT:
    answer.as<cl_bool>(offers(device, "__opencl_c_generic_address_space"));
    break;
  case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
    answer.as<cl_bool>(offers(device, "__opencl_c_work_group_collective_functions"));
    break;
  case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
  case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
    answer.as<cl_bitfield>((common_bits(device, name) & ~CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES) |
                           CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP);
    break;
  case CL_DEVICE_EXECUTION_CAPABILITIES: answer.as<cl_bitfield>(CL_EXEC_KERNEL); break;
  case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES:
    answer.as<cl_bitfield>(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);
    break;
  case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: answer.text("v0000-01-01-00"); break;
  case CL_DEVICE_PARENT_DEVICE: answer.as<cl_device_id>(nullptr); break;
  case CL_DEVICE_PARTITION_PROPERTIES: answer.as<cl_device_partition_property>(0); break;
  case CL_DEVICE_REFERENCE_COUNT:
  case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC: answer.as<cl_uint>(1); break;
  case CL_DEVICE_BUILT_IN_KERNELS: answer.text(""); break;
  case CL_DEVICE_PARTITION_TYPE:
  case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION: answer.bytes(nullptr, 0); break;
  case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
  case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES:
  case CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES: answer.as<cl_bitfield>(0); break;
  case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
  case CL_DEVICE_IMAGE_PITCH_ALIGNMENT:
  case CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT:
  case CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE:
  case CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE:
  case CL_DEVICE_MAX_ON_DEVICE_QUEUES:
  case CL_DEVICE_MAX_ON_DEVICE_EVENTS:
  case CL_DEVICE_PIPE_SUPPORT:
  case CL_DEVICE_MAX_PIPE_ARGS:
  case CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS:
  case CL_DEVICE_PIPE_MAX_PACKET_SIZE:
  case CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT:
  case CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT:
  case CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT:
  case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: answer.as<cl_uint>(0); break;
  default: return false;
  }
  return true;
}

/// The limits that hold on every member that is shown.
bool answer_limits(const Answer &answer, Device &device, cl_device_info name) {
  switch (name) {
  case CL_DEVICE_MAX_COMPUTE_UNITS: {
    const auto units = device.answers<cl_uint>(name);
    answer.as<cl_uint>(std::reduce(units.begin(), units.end()));
    break;
  }
  case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: answer.as<cl_uint>(3); break;
  case CL_DEVICE_MAX_WORK_ITEM_SIZES: {
    std::vector<std::size_t> sizes(3, SIZE_MAX);
    for (const DeviceInfo &member : device.shown())
      for (unsigned d = 0; d < 3; ++d) sizes[d] = std::min(sizes[d], member.largest_group_sizes[d]);
    answer.list(sizes);
    break;
  }
  case CL_DEVICE_MEM_BASE_ADDR_ALIGN: answer.as<cl_uint>(8 * device.alignment()); break;
  case CL_DEVICE_SINGLE_FP_CONFIG:
  case CL_DEVICE_DOUBLE_FP_CONFIG:
  case CL_DEVICE_HALF_FP_CONFIG: answer.as<cl_bitfield>(common_bits(device, name)); break;
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: // NOLINT(bugprone-branch-clone): size_t may be narrower
  case CL_DEVICE_GLOBAL_MEM_SIZE:
  case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
  case CL_DEVICE_LOCAL_MEM_SIZE: answer.as<cl_ulong>(device.least<cl_ulong>(name)); break;
  case CL_DEVICE_MAX_WORK_GROUP_SIZE:
  case CL_DEVICE_MAX_PARAMETER_SIZE:
  case CL_DEVICE_IMAGE2D_MAX_WIDTH:
  case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
  case CL_DEVICE_IMAGE3D_MAX_WIDTH:
  case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
  case CL_DEVICE_IMAGE3D_MAX_DEPTH:
  case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE:
  case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE:
  case CL_DEVICE_PRINTF_BUFFER_SIZE:
  case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
  case CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE:
    answer.as<std::size_t>(device.least<std::size_t>(name));
    break;
  case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
    answer.as<std::size_t>(
        std::max<std::size_t>(1, exec::device_info<std::size_t>(device.primary().id, name)));
    break;
  case CL_DEVICE_ADDRESS_BITS:
  case CL_DEVICE_IMAGE_SUPPORT:
  case CL_DEVICE_MAX_READ_IMAGE_ARGS:
  case CL_DEVICE_MAX_WRITE_IMAGE_ARGS:
  case CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS:
  case CL_DEVICE_MAX_SAMPLERS:
  case CL_DEVICE_MAX_CONSTANT_ARGS:
  case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
  case CL_DEVICE_HOST_UNIFIED_MEMORY:
  case CL_DEVICE_COMPILER_AVAILABLE:
  case CL_DEVICE_LINKER_AVAILABLE:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF: answer.as<cl_uint>(device.least<cl_uint>(name)); break;
  default: return false;
  }
  return true;
}

void get_device_info(const Answer &answer, cl_device_id handle, cl_device_info name) {
  Device &device = Device::from(handle);
  if ((device.compound() && answer_identity(answer, device, name)) ||
      answer_features(answer, device, name) || answer_optional_features(answer, device, name) ||
      answer_limits(answer, device, name))
    return;
  // The other core queries are hints for tuning, which suit the member that does most of the work.
  // Vendors' own queries lie beyond them.
  require(device.shows_primary() || name <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED,
          CL_INVALID_VALUE);
  forward(answer, device, name);
}

} // namespace

void install_device_info(cl_icd_dispatch &table) {
  table.clGetDeviceInfo = info_entry<get_device_info>;
}

} // namespace clcl::icd
