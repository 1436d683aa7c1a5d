#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

/// Compares a split or specialised launch with the general kernel on one device.
class Verification {
public:
  /// Before the launch: runs it whole on `device`, with copies of the buffers that it writes.
  Verification(const BoundLaunch &launch, Turn &turn, Device &device);

  /// After the launch: warns of the first difference in each buffer, and counts the outcome.
  void compare() const ENGINE_LOCKED;

private:
  const BoundLaunch &launch_;
  Lock &lock_;
  DestroyedUnlocked<Launch> reference_;
};

} // namespace clcl::exec
