// Transfers by the byte, whether a driver's object is a buffer or an image.
#pragma once

#include "exec/devices/image.hpp"
#include "exec/system/host_memory.hpp"

namespace clcl::exec {

struct DriverMemory {
  cl_mem handle = nullptr;
  const Image *image = nullptr; ///< Null for a buffer. Transfers then cover whole pixels.
};

// Each of these may take several commands, of which the last gets `blocking` and `event`.

/// Enqueues a write from `host`, or a read into it.
cl_int enqueue_transfer(cl_command_queue queue, DriverMemory memory, cl_bool blocking,
                        const Stripes &where, Source host, cl_event *event);
cl_int enqueue_transfer(cl_command_queue queue, DriverMemory memory, cl_bool blocking,
                        const Stripes &where, Target host, cl_event *event);
/// Enqueues a copy between stripes of one shape. Two images must name the same box of pixels.
cl_int enqueue_copy(cl_command_queue queue, DriverMemory in, const Stripes &from, DriverMemory out,
                    const Stripes &to, cl_event *event);
/// For an image, `pattern` is a colour as `clEnqueueFillImage` takes it. For a buffer, `where` has
/// one row.
cl_int enqueue_fill(cl_command_queue queue, DriverMemory memory, const Stripes &where,
                    std::string_view pattern, cl_event *event);

} // namespace clcl::exec
