// A GPU's driver takes 140 ms to open a context and 80 ms to close it, which is half the time of a
// short program. So one may be opened before it is needed, and is closed only if the process
// neither asks for another nor ends soon.
#pragma once

#include "exec/drivers/opencl.hpp"

namespace clcl::exec {

/// Starts to open a context in the background, for the next `open_context` of the device.
void open_context_early(cl_device_id device);

/// A context of a local device. It is null, and `status` says why, if the driver refuses.
struct OpenContext {
  Owned<cl_context> context;
  cl_int status = CL_SUCCESS;
  bool costly = false; ///< Whether it is worth keeping.
};
OpenContext open_context(cl_device_id device);

/// Takes a context that has no objects left, and in which no command has failed.
void close_context(cl_device_id device, OpenContext context);

} // namespace clcl::exec
