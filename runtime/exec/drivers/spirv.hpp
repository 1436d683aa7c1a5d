// SPIR-V modules, which only drivers read.
#pragma once

#include "exec/drivers/discovery.hpp"

#include <map>

namespace clcl::exec {

/// The values of a module's specialization constants, by their ids.
using SpecializationConstants = std::map<cl_uint, std::string>;

/// The driver's program for a module. Throws if the device takes no SPIR-V, or not this.
Owned<cl_program> create_from_spirv(const DeviceInfo &device, cl_context context,
                                    std::string_view bytes,
                                    const SpecializationConstants &constants);

/// Returns the driver's status.
cl_int specialize(const DeviceInfo &device, cl_program program, cl_uint id, std::string_view value);

} // namespace clcl::exec
