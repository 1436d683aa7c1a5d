// SPIR-V modules: giving them to a driver, and reading what drivers do not tell of their kernels.
#pragma once

#include "exec/drivers/discovery.hpp"
#include "exec/drivers/introspection.hpp"

#include <map>

namespace clcl::exec {

/// The values of a module's specialization constants, by their ids.
using SpecializationConstants = std::map<cl_uint, std::string>;

/// The driver's program for a module. Throws if the device takes no SPIR-V, or not this.
Owned<cl_program> create_from_spirv(const DeviceInfo &device, cl_context context,
                                    std::string_view bytes,
                                    const SpecializationConstants &constants);

/// Sets a specialization constant of a SPIR-V program, and returns the driver's status.
cl_int specialize(const DeviceInfo &device, cl_program program, cl_uint id, std::string_view value);

/// The kinds of the parameters of a module's kernels. Those after a malformed instruction are left
/// out.
Signatures signatures_in_spirv(std::string_view bytes);

} // namespace clcl::exec
