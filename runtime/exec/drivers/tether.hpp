// PoCL-Remote waits for ever for a server that has died, and so does every call that was waiting
// for an answer. So the calls to a remote device run on other threads, which the caller gives up on
// once the device is no longer available.
#pragma once

#include "exec/system/error.hpp"

#include <CL/cl_icd.h>
#include <atomic>

namespace clcl::exec {

/// The functions to use for a remote device. A context that they make is tethered, and so is all
/// that is made in it. Once the device has been unavailable, their calls fail with
/// `CL_DEVICE_NOT_AVAILABLE` for good. The driver may still write to the target of a read that was
/// given up on, if the connection comes back.
const cl_icd_dispatch &tethered_driver();

bool is_tethered(const void *object);
/// Spares programs without remote devices that search.
inline std::atomic<bool> any_tethered = false;

} // namespace clcl::exec
