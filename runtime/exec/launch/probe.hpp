#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

/// Times up to `groups` work-groups of a launch on `device`, in the background and on copies of the
/// data, so that nothing waits for it.
struct Probe {
  /// Making the copies is the caller's only cost: if they are larger than `most_bytes`, nothing
  /// happens. Call it in the launch's turn, before it runs.
  void start(const BoundLaunch &launch, Turn &turn) const ENGINE_LOCKED;

  Device *device;
  plan::Division division;
  std::uint64_t groups;
  std::uint64_t most_bytes;
  TimingSampler sampler;
};

} // namespace clcl::exec
