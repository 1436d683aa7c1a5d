// How `clcl profile` tells the ICD which platforms to show. A loader asks for them while it
// initialises, when the ICD cannot load the drivers to find out.
#pragma once

#include "exec/drivers/opencl.hpp"

#include <vector>

namespace clcl::exec {

struct PlatformLayout {
  std::string name;
  std::string vendor;
  std::string version;
  std::vector<cl_device_type> types; ///< Of its devices, which follow those of earlier platforms.
};

/// The value of `CLCL_PROFILE` for `all_devices()`.
std::string describe_layout();

/// What `CLCL_PROFILE` says; nothing if it is not set.
std::vector<PlatformLayout> profiled_layout();

} // namespace clcl::exec
