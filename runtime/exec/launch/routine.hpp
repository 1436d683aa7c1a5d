#pragma once

#include "exec/launch/launch.hpp"
#include "exec/order/operation.hpp"

namespace clcl::exec {

/// A launch that needs no planning: the `Launcher` has lately kept its kernel on one device as too
/// brief to move or as part of a loop that stays there, or had no choice, and that device holds all
/// of its arguments. Programs made of small launches spend most of their time here, so it allocates
/// nothing.
class RoutineLaunch {
public:
  /// Null unless the launch needs no planning. If so, it has to claim all of its arguments.
  static std::optional<RoutineLaunch> of(const Launch &launch,
                                         const Placement &placement) ENGINE_LOCKED;

  /// Enqueues the launch. Returns false, and has changed nothing, if the device refuses.
  bool run(Turn &turn) const ENGINE_LOCKED;

private:
  RoutineLaunch(const Launch &launch, Lane &lane, const plan::Grid &grid)
      : launch_(&launch), lane_(&lane), grid_(grid) {}

  const Launch *launch_;
  Lane *lane_;
  plan::Grid grid_;
};

} // namespace clcl::exec
