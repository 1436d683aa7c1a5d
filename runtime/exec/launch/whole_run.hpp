#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

/// Starts `groups`, which form a box, on one device, and returns the command that ends them without
/// waiting for it. If this throws, no contents have changed.
///
/// `lock` holds the engine's mutex. With `may_unlock`, it is released early where that is safe,
/// so that a driver that computes inside the enqueue call does not hold up other devices.
Sequence run_whole(const BoundLaunch &launch, Device &device, const plan::Division &division,
                   plan::GroupRange groups, const Watch &watch, std::unique_lock<std::mutex> &lock,
                   bool may_unlock);

} // namespace clcl::exec
