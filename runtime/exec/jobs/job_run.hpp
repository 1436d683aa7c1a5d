#pragma once

#include "exec/jobs/job.hpp"

namespace clcl::exec {

/// Runs a batch on one device from its first upload to its last download, while other threads use
/// the engine. No other command may write what the jobs use, or use what they write.
class JobRun {
public:
  /// With a `queue`, the kernel runs on that and not on the device's own.
  JobRun(const Batch &batch, Device &device, SideQueue *queue, std::unique_lock<std::mutex> &lock)
      : batch_(batch), device_(device), queue_(queue), lock_(lock) {}

  // Each needs the engine's mutex, lets go of it while it waits, and has it again if it throws.

  /// If it throws, the jobs have changed nothing.
  void upload();
  /// Returns the kernel's time, or nothing if it failed. The jobs can then run again, unless the
  /// device had the only copy of what they read and write.
  std::optional<Time> compute();

private:
  struct Part {
    Storage *storage;
    const plan::Touch *touch;
    Region missing = {};
    bool writes_back = false;
  };
  /// Calls `step` without the mutex, and warns if it throws.
  bool attempt(const std::function<void()> &step);

  const Batch &batch_;
  Device &device_;
  SideQueue *queue_;
  std::unique_lock<std::mutex> &lock_;
  std::vector<std::vector<DeviceBuffer>> buffers_;
  std::vector<Part> parts_;
};

} // namespace clcl::exec
