#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

/// Work-groups that form a box, as one task on one device, which is committed ahead.
class WholeRun {
public:
  /// With `coarse`, the launch has claimed all of its arguments.
  WholeRun(const BoundLaunch &launch, Device &device, const plan::Division &division,
           plan::GroupRange groups, bool coarse);

  /// Whether `start` would neither wait for a device nor take long.
  bool starts_at_once() const ENGINE_LOCKED;
  /// Enqueues the task and does not wait for the kernel. If it throws and the launch's `enqueued()`
  /// has not grown, no contents have changed.
  Completion start(Turn &turn, Watch watch) ENGINE_LOCKED;

private:
  void evaluate_footprints() ENGINE_LOCKED;
  void honour_addresses(Lock &lock, Lane &lane) const ENGINE_LOCKED;

  const BoundLaunch &launch_;
  Device &device_;
  const plan::Division &division_;
  plan::GroupRange groups_;
  bool follows_addresses_;
  std::vector<plan::Touch> touches_; ///< Empty if footprints were not evaluated.
  std::vector<Operand> operands_;
};

} // namespace clcl::exec
