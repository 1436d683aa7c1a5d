#pragma once

#include "exec/engine.hpp"
#include "icd/platform.hpp"

#include <set>

namespace clcl::icd {

extern exec::Mutex context_mutex;

class Kernel;
class Svm;

/// Functions to call when an object goes, the latest first.
class DestructorCallbacks {
public:
  void add(std::function<void()> callback) REQUIRES(context_mutex) {
    callbacks_.push_back(std::move(callback));
  }
  void run() {
    for (; !callbacks_.empty(); callbacks_.pop_back()) callbacks_.back()();
  }

private:
  std::vector<std::function<void()>> callbacks_;
};

class Context : public Counted<Context, _cl_context, CL_INVALID_CONTEXT> {
public:
  Context(std::vector<cl_device_id> handles, std::vector<cl_context_properties> given);
  ~Context() { on_destruction.run(); }

  /// The first device, which stands for all where the specification allows any.
  Device &device() const { return Device::from(devices[0]); }
  /// The context's device behind `handle`. Rejects the call if the context has no such device.
  Device &device(cl_device_id handle) const;
  /// The engine's device that has to run all commands for `device`; none for the compound one.
  std::optional<std::size_t> member_for(Device &device) const;
  /// The engine's best device that has `feature`. Rejects the call if the program is shown none.
  exec::Device &member_with(bool exec::DeviceInfo::*feature) const;

  const std::vector<cl_device_id> devices;
  const std::vector<cl_context_properties> properties;
  const std::shared_ptr<exec::Engine> engine;
  DestructorCallbacks on_destruction;

  /// Guards what changes in it and in its objects. No object may be destroyed, no callback called
  /// and no command waited for while it is held.
  exec::Mutex &mutex() KNOWN_AS(context_mutex) { return mutex_; }
  std::condition_variable changed;
  /// The numbers of the lanes that its queues have.
  std::set<unsigned> lanes GUARDED_BY(context_mutex);
  /// The shared virtual memory that the program has not freed, by its start.
  std::map<const void *, std::shared_ptr<Svm>> svm GUARDED_BY(context_mutex);
  std::atomic<bool> has_had_svm = false;
  /// The kernels that may keep buffers between their launches.
  std::vector<std::weak_ptr<Kernel>> keepers GUARDED_BY(context_mutex);

private:
  exec::Mutex mutex_;
};

} // namespace clcl::icd
