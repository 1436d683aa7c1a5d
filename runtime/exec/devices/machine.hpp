#pragma once

#include "exec/devices/link.hpp"

namespace clcl::exec {

/// The planner's picture of an engine's devices. Thread-safe.
class MachineModel {
public:
  /// Adds the next device. The link of one that is neither a local GPU nor the host is measured at
  /// once.
  void add(Device &device, Link &link);
  /// Has the link of a local GPU that is not in use measured in the background, unless that has
  /// begun.
  void start_measuring(Device &device, Link &link);
  /// Measures the link of a local GPU that is idle, unless that has begun.
  void measure(Device &device, Link &link) ENGINE_UNLOCKED;
  /// Whether the device is a local GPU whose link is only assumed so far.
  bool assumes_link(std::size_t device) const { return plan::has(gpus_ & ~measured_, device); }

  /// The current picture. A new measurement replaces it, so a holder never sees it change.
  std::shared_ptr<const plan::Machine> current() const {
    const Lock lock(mutex_);
    return machine_;
  }
  /// The devices that are of the same kind as this one, itself included.
  plan::DeviceSet twins(std::size_t device) const { return twins_[device]; }
  /// The devices of the same kind as this one, and if it is a local GPU, all other local GPUs.
  plan::DeviceSet peers(std::size_t device) const {
    return twins(device) | (plan::has(gpus_, device) ? gpus_ : 0);
  }
  /// All that the timings of kernels depend on.
  const std::string &identity() const { return identity_; }

private:
  void change(const std::function<void(plan::Machine &)> &edit);
  /// Whether the caller is the first to ask for the device's link.
  bool is_first_to_measure(const Device &device);
  void take_measurement(Device &device, Link &link);

  mutable Mutex mutex_;
  std::shared_ptr<const plan::Machine>
      machine_ GUARDED_BY(mutex_) = std::make_shared<plan::Machine>();
  std::vector<std::string> kinds_;
  std::vector<plan::DeviceSet> twins_;
  plan::DeviceSet gpus_ = 0;
  std::atomic<plan::DeviceSet> measuring_ = 0, measured_ = 0;
  std::string identity_;
};

} // namespace clcl::exec
