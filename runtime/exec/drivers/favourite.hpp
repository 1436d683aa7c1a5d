// Of GPUs that look equally fast, one may sit in a slow slot or be throttled, which only opening
// and timing it shows. So the cache remembers which of a platform's GPUs to start on.
#pragma once

#include "exec/drivers/opencl.hpp"
#include "exec/system/settings.hpp"

namespace clcl::exec {

/// The favourite among the GPUs of this one's platform, or null if none is stored.
cl_device_id favourite_gpu(const Settings &settings, cl_device_id gpu);
void store_favourite_gpu(const Settings &settings, cl_device_id gpu);

/// The favourite under the environment's settings, or else `gpu` itself.
cl_device_id favourite_or(cl_device_id gpu);

} // namespace clcl::exec
