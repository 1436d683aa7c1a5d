#pragma once

#include "exec/drivers/opencl.hpp"

namespace clcl::detail {

/// The platform of the ICD that lies beside this library, which the first call loads. From then on
/// the program's OpenCL calls take it, whether or not their loader knows it. Throws `exec::Error`.
cl_platform_id compound_platform();

} // namespace clcl::detail
