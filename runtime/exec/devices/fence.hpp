#pragma once

#include "exec/devices/device.hpp"

namespace clcl::exec {

class Ticket;

/// The commands that devices have to finish before something is complete.
class Fence {
public:
  /// For a command of the program's, which `Engine::finish` then waits for too.
  void add(Device &device, Sequence sequence);
  void add(std::shared_ptr<Ticket> ticket);
  void add(const Fence &other);

private:
  friend class Engine;
  void add_sequences(const Fence &other);

  std::vector<Sequence> sequences_; ///< By device.
  std::vector<std::shared_ptr<Ticket>> tickets_;
};

/// Stands for a launch that has been accepted, but not yet given to a device's own queue.
class Ticket {
public:
  /// The launch is complete once `fence` is reached. Call this once.
  void resolve(Fence fence);
  /// Call this before `resolve`.
  void fail(const Error &error);

  bool resolved() const { return resolved_; }
  void wait() const { resolved_.wait(false); }
  const Fence &fence() const { return fence_; }        ///< Once it is resolved.
  bool failed() const { return failure_.has_value(); } ///< Once it is resolved.
  /// Throws the launch's failure, to whoever has waited for it.
  void check();
  /// The same to another command, unless anyone has been told.
  void report();

private:
  friend Fence;
  std::atomic<bool> resolved_ = false;
  std::atomic<bool> unreported_ = false;
  std::atomic<bool> unchecked_ = false;
  Fence fence_;
  std::optional<Error> failure_;
};

} // namespace clcl::exec
