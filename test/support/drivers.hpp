// Reaches drivers behind the loader's back.
#pragma once

#include <CL/cl_icd.h>

namespace clcl::test {

/// The compound device of this build, beside the real ones. The loader dispatches by handle, so it
/// serves a platform that it never listed.
cl_device_id load_compound_device();

/// The dispatch table of the device's driver, made writable.
cl_icd_dispatch &open_dispatch_table(cl_device_id device);

} // namespace clcl::test
