#pragma once

#include "exec/order/claim_index.hpp"
#include "exec/order/command.hpp"

namespace clcl::exec {

class Operation;
class Order;

/// A command's time to run, during which no command that conflicts with it does.
class Turn {
public:
  Turn(Order &order, Lock &held, const Placement &given)
      : lock(held), placement(given), order_(order) {}

  Order &order() const { return order_; }
  /// The command's lane on a device.
  Lane &lane(Device &device) const { return device.lane(placement.lane.value_or(0)); }
  /// What the caller asked to learn of a device's command.
  Watch watch() const { return {placement.awaited, placement.timekeeper}; }
  /// The device's commands that the program ordered before this one, or more.
  Fence earlier(Device &device) const ENGINE_LOCKED;
  /// Waits until no other command is running, and lets none start for the rest of the turn. The
  /// command may then move and evict storages that it has not claimed.
  void be_alone() ENGINE_LOCKED;
  /// Notes that a device uses the program's memory until `completion`, beyond the turn.
  void uses_host(const Claim &claim, Completion completion) ENGINE_LOCKED;

  Lock &lock; ///< On the engine's mutex.
  const Placement &placement;
  Fence fence; ///< What the command has left running.

private:
  friend Order;
  Order &order_;
  Operation *operation_ = nullptr;
  const Fence *after_ = nullptr;
  std::shared_ptr<Pending> pending_;
  bool alone_ = false;
};

/// What a command does. It is destroyed without the engine's mutex.
class Operation {
public:
  virtual ~Operation() = default;

  /// Called only if other commands are pending, and possibly by another thread during `run`.
  virtual void add_claims(std::vector<Claim> &) ENGINE_LOCKED {}
  /// Whether any claim may lie in host memory.
  virtual bool uses_host_memory() const { return false; }
  /// Whether deferring it would take about as long as it takes a device.
  virtual bool is_brief() const ENGINE_LOCKED { return false; }
  /// Whether the call should return without having issued the command. The second argument
  /// says whether it has to wait for other commands first.
  virtual bool defers(const Placement &, bool) ENGINE_LOCKED { return false; }
  /// Moves the operation to where it can outlive the call. Null only if it is always blocking.
  virtual std::unique_ptr<Operation> detach() ENGINE_LOCKED { return nullptr; }
  /// Copies what a deferred command reads of the caller's memory, if nothing is yet to write that.
  virtual void capture() {}
  /// Whether a deferred command that no longer conflicts with any should start now. If not, someone
  /// has to call `Order::start` for it.
  virtual bool may_start(Pending &) ENGINE_LOCKED { return true; }

  virtual void run(Turn &turn) ENGINE_LOCKED = 0;
  /// For a deferred command that has thrown: nothing may use what it was to write.
  virtual void lose_results() ENGINE_LOCKED {}
};

} // namespace clcl::exec
