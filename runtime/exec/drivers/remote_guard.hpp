// PoCL-Remote waits for ever for a server that has died, and so does every call that was waiting
// for an answer. So the calls to a remote device run on other threads, which the caller gives up on
// once the device is no longer available.
#pragma once

#include "exec/system/error.hpp"

#include <CL/cl_icd.h>
#include <atomic>

namespace clcl::exec {

/// Whether the device is reached over a network, through PoCL-Remote.
bool is_remote(cl_device_id device);

/// The context of a remote device. It is guarded, and so is all that is made in it. PoCL holds a
/// lock that its local devices need too while it asks the server to make or release a context, so
/// there is only one, which is never released. Ask for it before opening other devices.
cl_context guarded_context(cl_device_id device);
/// Throws if a server died while its context was being made, which leaves the driver unusable.
void require_unblocked(cl_device_id device);

/// The functions for guarded objects. Once the device has been unavailable, they fail with
/// `CL_DEVICE_NOT_AVAILABLE` for good. If the connection comes back, the driver may still use the
/// host's side of a transfer that was given up on; all other arguments are copied.
const cl_icd_dispatch &guarded_driver();

bool is_guarded(const void *object);
/// Whether any object is guarded. Programs without remote devices thus never call `is_guarded`.
inline std::atomic<bool> any_guarded = false;

} // namespace clcl::exec
