// Reads the buffers from which a kernel takes indices or sizes, so that its footprints narrow.
#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

/// Gives a launch that may be split, and that waits for no other command, the contents of those
/// buffers that are known or worth reading. Without the `turn`, it returns false in place of
/// waiting for a device or taking long.
bool look_up_tables(BoundLaunch &launch, const Placement &placement, Turn *turn) ENGINE_LOCKED;

} // namespace clcl::exec
