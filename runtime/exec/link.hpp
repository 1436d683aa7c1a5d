#pragma once

#include "exec/device.hpp"
#include "exec/host_memory.hpp"

namespace clcl::exec {

/// Moves bytes between the host and one device's memory, and counts them. Strided bytes travel
/// packed, in one rectangular transfer. Thread-safe.
class Link {
public:
  Link(Device &device, Recorder &recorder) : device_(device), recorder_(recorder) {}

  /// Returns when `from` may change. The device may still be at work on the returned command.
  Sequence upload(cl_mem buffer, const Stripes &where, Source from);
  /// Returns when the bytes are there.
  void download(cl_mem buffer, const Stripes &where, Target to);

private:
  Device &device_;
  Recorder &recorder_;
};

} // namespace clcl::exec
