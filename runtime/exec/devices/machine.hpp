#pragma once

#include "exec/devices/link.hpp"

namespace clcl::exec {

/// The planner's picture of an engine's devices. Thread-safe.
class MachineModel {
public:
  /// Adds the next device. If its link is not one whose cost is known, it is measured in the
  /// background.
  void add(Device &device, Link &link);

  /// It is replaced when a measurement arrives, and never changed.
  std::shared_ptr<const plan::Machine> current() const {
    const Lock lock(mutex_);
    return machine_;
  }
  /// The devices that are of the same kind as this one, itself included.
  plan::DeviceSet twins(std::size_t device) const { return twins_[device]; }
  /// All that the timings of kernels depend on.
  const std::string &identity() const { return identity_; }

private:
  void change(const std::function<void(plan::Machine &)> &edit);

  mutable Mutex mutex_;
  std::shared_ptr<const plan::Machine>
      machine_ GUARDED_BY(mutex_) = std::make_shared<plan::Machine>();
  std::vector<std::string> kinds_;
  std::vector<plan::DeviceSet> twins_;
  std::string identity_;
};

} // namespace clcl::exec
